// A host on the official AppBridge. A view's calls go to `callTool`, which the test gives the page.
import {AppBridge, PostMessageTransport} from "@modelcontextprotocol/ext-apps/app-bridge";

window.host = async (frame, {input, result}) => {
  const hostContext = {theme: "dark", locale: "en-GB"};
  const bridge = (window.bridge = new AppBridge(null, {name: "Host", version: "1"}, {serverTools: {}}, {hostContext}));
  bridge.oncalltool = (params) => window.callTool(params);
  bridge.onsizechange = ({height}) => (frame.style.height = `${height}px`);
  bridge.oninitialized = () => bridge.sendToolInput({arguments: input}).then(() => bridge.sendToolResult(result));
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
};
