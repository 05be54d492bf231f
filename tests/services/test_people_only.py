"""A tool is kept from agents only for a reason of security."""

from tests.support.browser import signed_in
from tests.support.registry import TOOLS

REASONS = {
    "An agent could approve its own call": "searchApprovals decideApproval liftRejection",
    "An agent could loosen its own limits": "setAgentLimit changeAgentLimit removeAgentLimit setHeldTools pauseAgents",
    "It changes who is a member, or what a role allows": """inviteMember revokeInvitation changeMemberRole removeMember
        leaveWorkspace transferOwnership createRole updateRole deleteRole setTwoStepRule""",
    "It makes a credential, or decides who may connect": """approveConnection createPersonalToken revokeConnection
        setClientPolicy createSpendKey revokeSpendKey""",
    "A webhook sends data out, and its address is often a secret": """listWebhooks createWebhook updateWebhook
        replaceWebhookSecret deleteWebhook""",
    "It gives an app rights, or takes them away": """installApp configureApp setBackgroundAccess upgradeApp rollBackApp
        uninstallApp""",
    "It decides which outside account an app acts on": "connectAppAccount disconnectAppAccount",
    "It spends money, or changes a budget or its alarm": """setBudget removeBudget setLowBalanceAlert setSpendKeyBudget
        setConnectionBudget setUsageCap buyCredits choosePlan changePlan openBillingPortal setTopUp""",
    "It reopens books that were closed": "reopenPeriod setFinancialYear",
    "It makes something act or send by itself": "setReminderSchedule scheduleTask removeScheduledTask pauseAppSchedule",
    "The run is the app's own, outside the limits and budget of the agent that asked": "runAppSchedule",
    "It destroys evidence or personal data for good": "eraseContact removeAttachment setTrailRetention",
    "It takes or deletes the whole workspace": "exportWorkspace exportTrail deleteWorkspace cancelWorkspaceDeletion",
    "It shows what a person asked with all their rights, which a connection may lack": """getConversation
        searchConversations listScheduledTasks getImport""",
    "The import runs later as the person, outside every limit on agents": "uploadImport runImport",
}
FOR_PEOPLE = {name: tool for name, tool in TOOLS.items() if tool.people_only}


def test_each_tool_for_people_has_a_reason():
    assert sorted(FOR_PEOPLE) == sorted(name for names in REASONS.values() for name in names.split())


async def test_an_agent_is_told_a_page_that_opens_for_each(server, owner):
    async with signed_in(owner) as browser:
        for page, tool in {tool.page: tool for tool in FOR_PEOPLE.values()}.items():
            url = owner.workspace.address + page
            assert (bool(page), (await browser.get(url)).status_code) == (True, 200), tool.name
            assert f"at {url}." in (await owner.refused("not_permitted", tool.name)).message
