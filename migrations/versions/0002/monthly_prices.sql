ALTER TABLE monthly_prices ADD COLUMN renews_on integer;
UPDATE monthly_prices SET renews_on = extract(day FROM paid_until AT TIME ZONE 'UTC');
ALTER TABLE monthly_prices ALTER COLUMN renews_on SET NOT NULL;
