from services.tools.module import Module
from workspaces.sales import checks, records, rollups
from workspaces.sales.tools.board import get_deal_board, list_sales_choices
from workspaces.sales.tools.deal_search import examine_deal, get_deal, search_deals
from workspaces.sales.tools.deals import create_deal, delete_deal, move_deal, update_deal
from workspaces.sales.tools.follow_ups import (
    complete_follow_up,
    create_follow_up,
    delete_follow_up,
    search_follow_ups,
    snooze_follow_up,
)
from workspaces.sales.tools.quote_links import LINK_TOKENS, get_quote_link, revoke_quote_link, share_quote
from workspaces.sales.tools.quote_search import examine_quote, get_quote, preview_quote, search_quotes
from workspaces.sales.tools.quote_sending import QUOTE_MAIL, SEND_JOB, mail_quote, print_quote, send_quote
from workspaces.sales.tools.quotes import convert_quote, save_quote
from workspaces.sales.tools.report import get_pipeline_report
from workspaces.sales.tools.restoring import restore_sales_record
from workspaces.sales.tools.stages import add_starting_stages, save_deal_stages

MODULE = Module(
    title="Sales",
    tools=[
        *(search_deals, get_deal, examine_deal, create_deal, move_deal, update_deal, delete_deal),
        *(get_pipeline_report, get_deal_board, list_sales_choices, save_deal_stages),
        *(search_follow_ups, create_follow_up, snooze_follow_up, complete_follow_up, delete_follow_up),
        *(search_quotes, get_quote, examine_quote, save_quote, preview_quote, print_quote, send_quote, convert_quote),
        *(share_quote, get_quote_link, revoke_quote_link),
        restore_sales_record,
    ],
    setup=add_starting_stages,
    checks=[checks.quotes_follow_from_invoices, checks.subjects_follow_from_deals],
    hooks=[QUOTE_MAIL],
    sealed=[LINK_TOKENS],
    jobs={SEND_JOB: mail_quote},
    record_types=[records.DEAL, records.QUOTE, records.FOLLOW_UP],
    tables=records.TABLES,
    rollups=rollups.ROLLUPS,
    exports=records.EXPORTS,
)
