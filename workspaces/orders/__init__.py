"""Customers' orders, their deliveries and their returns. Built on stock, invoicing and quotes."""
