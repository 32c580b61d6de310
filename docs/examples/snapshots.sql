-- A pgbench script that keeps a backend busy without its client: each statement of the loop takes a snapshot.
DO $$
BEGIN
    FOR i IN 1..2000 LOOP
        PERFORM bbalance FROM pgbench_branches WHERE bid = 1;
    END LOOP;
END
$$;
