CREATE OR REPLACE TRIGGER classify_contact AFTER INSERT OR UPDATE OF contact_id ON quotes
FOR EACH ROW EXECUTE FUNCTION classify_contact('sales');
