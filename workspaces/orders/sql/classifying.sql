CREATE OR REPLACE TRIGGER classify_contact AFTER INSERT OR UPDATE OF contact_id ON sales_orders
FOR EACH ROW EXECUTE FUNCTION classify_contact('sales');
