"""Freight, duty and other costs of getting goods here, added to the value of their receipts.

A landed cost has two halves, which meet on the account for goods not billed. `goods.py` debits stock and credits that
account, and `bills.py` debits it and credits a bill's expense. Without a bill, the first half stands as an accrual.
"""
