from services.records.tables import NO_USE, TableRule
from services.tools.module import Module
from workspaces.einvoices.tools import details
from workspaces.einvoices.tools.exporting import check_einvoice, make_einvoice
from workspaces.einvoices.tools.receiving import receive_einvoice

MODULE = Module(
    title="E-invoices",
    tools=[
        receive_einvoice,
        check_einvoice,
        make_einvoice,
        details.get_einvoice_settings,
        details.update_einvoice_settings,
        details.get_einvoice_buyer,
        details.update_einvoice_buyer,
    ],
    erase_contact=details.erase_contact,
    tables=[
        TableRule("einvoice_settings", noun="e-invoice settings"),
        TableRule("einvoice_buyers", noun="customer's e-invoice details", use=NO_USE),
    ],
)
