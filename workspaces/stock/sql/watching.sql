CALL unwatch('dispatch_balances');
CALL unwatch('dispatched_costs');
