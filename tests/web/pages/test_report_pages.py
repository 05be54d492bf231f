from tests.support.books import approved, untaxed
from tests.support.browser import signed_in
from workspaces.records.queries import report_tools
from workspaces.records.queries.catalogue import all_datasets


async def test_every_dataset_has_a_report_and_a_refused_one_keeps_its_controls(server, runtime, owner, monkeypatch):
    await approved(owner, untaxed(10), untaxed(5), currency="EUR", exchange_rate=0.8)
    await approved(owner, untaxed(4), type="purchase_invoice")
    async with signed_in(owner) as client:

        async def shown(**asked):
            return await client.get("/reports/builder", params=asked)

        for name, dataset in all_datasets(runtime).items():
            for asked in ({"show": "rows"}, {}, {"measures": "count", "group_by": f"{dataset.date}:quarter"}):
                assert (await shown(dataset=name, **asked)).status_code == 200, name
        assert "€15.00" in (await shown(dataset="invoices", show="rows", fields="total")).text
        assert "£12.00" in (await shown(dataset="invoices", group_by="side")).text
        mixed = await shown(dataset="invoices", group_by="")
        assert [words in mixed.text for words in ("Group or filter by Side", "Group by")] == [True, True]

        monkeypatch.setattr(report_tools, "MAX_EXPORTED", 1)
        too_long = await client.get("/export/report.csv", params={"query": '{"dataset": "sales_lines"}'})
        assert "Choose a shorter period" in too_long.text
