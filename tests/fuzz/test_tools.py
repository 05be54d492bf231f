"""Generated arguments for every tool: no fault, every result as its schema says, and nothing left unreadable."""

from services.base.refusals import InvalidInput
from services.tools.tool import IDEMPOTENCY_KEY, CoreTool, Kind
from services.tools.validation import screen, validate
from tests.fuzz import story
from tests.fuzz.arguments import Generator
from tests.fuzz.calling import call
from tests.fuzz.world import SHUTS_OUT
from tests.support.apps import install_app, manifest_for
from tests.support.registry import CALLABLE, TOOLS

_TRIES = 12
# The state that these work on is otherwise taken back at once.
_NEEDS = {"reopenPeriod": "lockPeriod", "cancelWorkspaceDeletion": "deleteWorkspace"}


def _gets_past_validation(tool, arguments):
    try:
        screen(arguments)
        if isinstance(tool, CoreTool):
            validate(tool.args, {name: value for name, value in arguments.items() if name != IDEMPOTENCY_KEY})
    except InvalidInput:
        return False
    return True


class Run:
    def __init__(self, world, http, seed):
        self.world, self.http, self.seed = world, http, seed
        # By tool: arguments that it took, why it last refused ordinary ones, and a cursor that it gave.
        self.taken, self.refused, self.cursors = {}, {}, {}

    def begin(self, tool, step):
        """The dice start again, so that one answer which goes by the date does not change every later call."""
        # An app's tool has a random prefix.
        self.world.dice.seed(f"{self.seed} {tool.name.rpartition('_')[2]} {step}")

    async def send(self, generator, arguments):
        tool = generator.tool
        if earlier := _NEEDS.get(tool.name):
            await call(self.world, self.http, TOOLS[earlier], await Generator(self.world, TOOLS[earlier]).ordinary())
        answer = await call(self.world, self.http, tool, arguments)
        if isinstance(answer, dict):
            self.cursors[tool.name] = answer.get("next_cursor") or self.cursors.get(tool.name)
            self.taken.setdefault(tool.name, arguments)
        if earlier or tool.name in SHUTS_OUT:
            await self.world.recover()
        return answer

    async def reach(self, tool, step):
        self.begin(tool, step)
        generator = Generator(self.world, tool)
        for _ in range(_TRIES):
            if isinstance(answer := await self.send(generator, await generator.ordinary()), dict):
                return
            self.refused[tool.name] = answer

    async def exercise(self, tool, times):
        self.begin(tool, "odd")
        generator, dice = Generator(self.world, tool, self.cursors), self.world.dice
        worked = self.taken.get(tool.name)
        for _ in range(times):
            start = worked if worked and dice.random() < 0.5 else await generator.ordinary()
            # Validation is shared, so most of the effort goes to what lies behind it.
            for _ in range(3):
                if _gets_past_validation(tool, arguments := await generator.odd(start)):
                    break
            answer = await self.send(generator, arguments)
            if isinstance(answer, dict) and IDEMPOTENCY_KEY in arguments:
                await self.send(generator, arguments)

    async def read_again(self, tool, times):
        """What has been stored since must not make a read refuse."""
        self.begin(tool, "again")
        generator = Generator(self.world, tool)
        for turn in range(times):
            arguments = (not turn and self.taken.get(tool.name)) or await generator.ordinary()
            answer = await self.send(generator, arguments)
            if isinstance(answer, dict) and answer.get("next_cursor"):
                answer = await self.send(generator, arguments := arguments | {"cursor": answer["next_cursor"]})
                if isinstance(answer, tuple):
                    self.world.fault((tool.name, arguments, answer))
            elif isinstance(answer, tuple) and "digits that an amount" in answer[1] and "lines" not in arguments:
                self.world.fault((tool.name, arguments, answer))


async def _start_app_run(world):
    manifest = manifest_for(world.fixed["app_url"][0], {"count": {"access": "write", "job_minutes": 60}})
    await world.business.owner.in_person.call(f"{await install_app(world.business, manifest)}_count")


async def test_no_arguments_make_any_tool_fail(world, http, runtime, seed, effort):
    caller = await world.business.owner.caller()
    tools = [*CALLABLE, *(tool for tool in await runtime.tools_for(caller) if tool.app)]
    await story.tell_wholesale(world.business)
    await _start_app_run(world)
    run = Run(world, http, seed)
    world.dice.shuffle(tools)
    # What changes the settings or takes records away comes after what needs them.
    tools.sort(key=lambda tool: (not tool.app, tool.kind is Kind.DESTROY, tool.people_only and tool.writes))
    for tool in tools:
        await run.reach(tool, "first")
    for tool in tools:
        await run.exercise(tool, effort * min(effort + 1, (len(tool.input_schema["properties"]) + 2) // 3))
    for tool in tools:
        if tool.name not in run.taken:
            await run.reach(tool, "second")
    for tool in tools:
        if not tool.writes:
            await run.read_again(tool, min(effort, 4))

    missed = {tool.name: run.refused[tool.name] for tool in tools if tool.name not in run.taken}
    print(f"REACHED {len(tools) - len(missed)} of {len(tools)} tools. Not: {missed}")
    await world.verdict()
    assert len(missed) < len(tools) / 10
