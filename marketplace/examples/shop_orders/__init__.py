"""Books a WooCommerce shop's paid orders and refunds."""
