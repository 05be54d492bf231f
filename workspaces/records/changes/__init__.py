"""The one list: filters, sorting, pages, totals and saved views, all from a record type's declared fields."""
