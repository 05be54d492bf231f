CREATE TABLE sales_orders (
    workspace_id UUID NOT NULL,
    id UUID NOT NULL,
    created_at TIMESTAMP WITH TIME ZONE DEFAULT now() NOT NULL,
    currency VARCHAR NOT NULL,
    exchange_rate NUMERIC,
    reference VARCHAR,
    notes VARCHAR,
    prices_include_tax BOOLEAN NOT NULL,
    taxes JSONB NOT NULL,
    net_total NUMERIC NOT NULL,
    tax_total NUMERIC NOT NULL,
    total NUMERIC NOT NULL,
    number VARCHAR NOT NULL,
    status VARCHAR NOT NULL,
    sent_at TIMESTAMP WITH TIME ZONE,
    sequence INTEGER NOT NULL,
    contact_id UUID NOT NULL,
    location_id UUID NOT NULL,
    quote_id UUID,
    order_date DATE NOT NULL,
    expected_date DATE,
    delivery_address JSONB,
    delivery_instructions VARCHAR,
    invoice_by VARCHAR NOT NULL,
    invoicing VARCHAR NOT NULL,
    to_invoice BOOLEAN NOT NULL,
    to_credit BOOLEAN NOT NULL,
    CONSTRAINT sales_orders_pkey PRIMARY KEY (workspace_id, id),
    CONSTRAINT sales_orders_workspace_id_contact_id_fkey FOREIGN KEY(workspace_id, contact_id) REFERENCES contacts (workspace_id, id),
    CONSTRAINT sales_orders_workspace_id_location_id_fkey FOREIGN KEY(workspace_id, location_id) REFERENCES stock_locations (workspace_id, id),
    CONSTRAINT sales_orders_workspace_id_quote_id_fkey FOREIGN KEY(workspace_id, quote_id) REFERENCES quotes (workspace_id, id)
);
CREATE INDEX sales_orders_to_credit_idx ON sales_orders (workspace_id, sequence) WHERE to_credit;
CREATE INDEX sales_orders_to_invoice_idx ON sales_orders (workspace_id, sequence) WHERE to_invoice;
CREATE INDEX sales_orders_workspace_id_contact_id_sequence_idx ON sales_orders (workspace_id, contact_id, sequence);
CREATE INDEX sales_orders_workspace_id_number_idx ON sales_orders (workspace_id, number);
CREATE INDEX sales_orders_workspace_id_quote_id_idx ON sales_orders (workspace_id, quote_id) WHERE quote_id IS NOT NULL;
CREATE INDEX sales_orders_workspace_id_reference_idx ON sales_orders (workspace_id, reference) WHERE reference IS NOT NULL;
CREATE UNIQUE INDEX sales_orders_workspace_id_sequence_idx ON sales_orders (workspace_id, sequence);
CREATE INDEX sales_orders_workspace_id_status_sequence_idx ON sales_orders (workspace_id, status, sequence);
CALL isolate('sales_orders');

CREATE TABLE sales_order_lines (
    workspace_id UUID NOT NULL,
    line INTEGER NOT NULL,
    item_id UUID,
    description VARCHAR NOT NULL,
    quantity NUMERIC NOT NULL,
    unit_price NUMERIC NOT NULL,
    discount_percent NUMERIC NOT NULL,
    tax_type VARCHAR,
    tax_category VARCHAR,
    tax_rate NUMERIC,
    account_id UUID,
    tracking JSONB,
    net NUMERIC NOT NULL,
    gross NUMERIC,
    origin_id UUID,
    origin_line INTEGER,
    order_id UUID NOT NULL,
    order_date DATE NOT NULL,
    stocked BOOLEAN NOT NULL,
    reserved NUMERIC NOT NULL,
    back_ordered NUMERIC NOT NULL,
    delivered NUMERIC NOT NULL,
    returned NUMERIC NOT NULL,
    replaced NUMERIC NOT NULL,
    returned_invoiced NUMERIC NOT NULL,
    CONSTRAINT sales_order_lines_pkey PRIMARY KEY (workspace_id, order_id, line),
    CONSTRAINT sales_order_lines_workspace_id_account_id_fkey FOREIGN KEY(workspace_id, account_id) REFERENCES accounts (workspace_id, id),
    CONSTRAINT sales_order_lines_workspace_id_item_id_fkey FOREIGN KEY(workspace_id, item_id) REFERENCES items (workspace_id, id),
    CONSTRAINT sales_order_lines_workspace_id_order_id_fkey FOREIGN KEY(workspace_id, order_id) REFERENCES sales_orders (workspace_id, id) ON DELETE CASCADE,
    CONSTRAINT sales_order_lines_quantities_are_real CHECK (reserved >= 0 AND back_ordered >= 0 AND returned BETWEEN 0 AND delivered)
);
CREATE INDEX sales_order_lines_holding_idx ON sales_order_lines (workspace_id, item_id) WHERE reserved > 0;
CREATE INDEX sales_order_lines_queue_idx ON sales_order_lines (workspace_id, item_id, order_date, order_id) WHERE back_ordered > 0;
CREATE INDEX sales_order_lines_waiting_idx ON sales_order_lines (workspace_id, order_date, order_id, line) WHERE back_ordered > 0;
CREATE INDEX sales_order_lines_workspace_id_item_id_idx ON sales_order_lines (workspace_id, item_id) WHERE item_id IS NOT NULL;
CALL isolate('sales_order_lines');

CREATE TABLE order_deliveries (
    workspace_id UUID NOT NULL,
    id UUID NOT NULL,
    created_at TIMESTAMP WITH TIME ZONE DEFAULT now() NOT NULL,
    sequence INTEGER NOT NULL,
    number VARCHAR NOT NULL,
    order_id UUID NOT NULL,
    contact_id UUID NOT NULL,
    reservation_id UUID NOT NULL,
    movement_id UUID NOT NULL,
    date DATE NOT NULL,
    delivery_address JSONB,
    reference VARCHAR,
    notes VARCHAR,
    reversed BOOLEAN NOT NULL,
    CONSTRAINT order_deliveries_pkey PRIMARY KEY (workspace_id, id),
    CONSTRAINT order_deliveries_workspace_id_order_id_fkey FOREIGN KEY(workspace_id, order_id) REFERENCES sales_orders (workspace_id, id),
    CONSTRAINT order_deliveries_workspace_id_contact_id_fkey FOREIGN KEY(workspace_id, contact_id) REFERENCES contacts (workspace_id, id),
    CONSTRAINT order_deliveries_workspace_id_reservation_id_fkey FOREIGN KEY(workspace_id, reservation_id) REFERENCES reservations (workspace_id, id),
    CONSTRAINT order_deliveries_workspace_id_movement_id_fkey FOREIGN KEY(workspace_id, movement_id) REFERENCES stock_movements (workspace_id, id)
);
CREATE INDEX order_deliveries_workspace_id_contact_id_sequence_idx ON order_deliveries (workspace_id, contact_id, sequence);
CREATE INDEX order_deliveries_workspace_id_number_idx ON order_deliveries (workspace_id, number);
CREATE INDEX ON order_deliveries (workspace_id, reservation_id) WHERE reservation_id IS NOT NULL;
CREATE INDEX ON order_deliveries (workspace_id, movement_id) WHERE movement_id IS NOT NULL;
CREATE INDEX order_deliveries_workspace_id_order_id_idx ON order_deliveries (workspace_id, order_id);
CREATE UNIQUE INDEX order_deliveries_workspace_id_sequence_idx ON order_deliveries (workspace_id, sequence);
CALL isolate('order_deliveries');

CREATE TABLE order_delivery_lines (
    workspace_id UUID NOT NULL,
    delivery_id UUID NOT NULL,
    line INTEGER NOT NULL,
    item_id UUID NOT NULL,
    quantity NUMERIC NOT NULL,
    returned NUMERIC NOT NULL,
    CONSTRAINT order_delivery_lines_pkey PRIMARY KEY (workspace_id, delivery_id, line),
    CONSTRAINT order_delivery_lines_workspace_id_delivery_id_fkey FOREIGN KEY(workspace_id, delivery_id) REFERENCES order_deliveries (workspace_id, id),
    CONSTRAINT order_delivery_lines_workspace_id_item_id_fkey FOREIGN KEY(workspace_id, item_id) REFERENCES items (workspace_id, id)
);
CREATE INDEX order_delivery_lines_workspace_id_item_id_idx ON order_delivery_lines (workspace_id, item_id);
CALL isolate('order_delivery_lines');

CREATE TABLE order_returns (
    workspace_id UUID NOT NULL,
    movement_id UUID NOT NULL,
    line INTEGER NOT NULL,
    delivery_id UUID NOT NULL,
    quantity NUMERIC NOT NULL,
    invoiced NUMERIC NOT NULL,
    deliver_again BOOLEAN NOT NULL,
    CONSTRAINT order_returns_pkey PRIMARY KEY (workspace_id, movement_id, line),
    CONSTRAINT order_returns_workspace_id_movement_id_fkey FOREIGN KEY(workspace_id, movement_id) REFERENCES stock_movements (workspace_id, id),
    CONSTRAINT order_returns_workspace_id_delivery_id_fkey FOREIGN KEY(workspace_id, delivery_id) REFERENCES order_deliveries (workspace_id, id)
);
CREATE INDEX order_returns_workspace_id_delivery_id_idx ON order_returns (workspace_id, delivery_id);
CALL isolate('order_returns');

ALTER TABLE reservations ADD COLUMN origin_id uuid;
CREATE INDEX reservations_workspace_id_origin_id_idx ON reservations (workspace_id, origin_id) WHERE origin_id IS NOT NULL;
ALTER TABLE reservation_lines ADD COLUMN returned_invoiced numeric;
