// An app's view on the official library. It calls its own tool by the name that its own server gives it.
import {App} from "@modelcontextprotocol/ext-apps";

const app = new App({name: "Counter", version: "1"});
app.ontoolresult = async ({structuredContent}) => {
  const doubled = await app.callServerTool({name: "double", arguments: {number: structuredContent.result}});
  const ours = await app.callServerTool({name: "searchContacts", arguments: {}}).catch(() => ({isError: true}));
  document.body.textContent = `${structuredContent.result}, ${doubled.structuredContent.result}, ${ours.isError}`;
};
app.connect();
