-- A pgbench script of short read-only transactions inside the server. Each sets and clears the backend's xmin.
DO $$
BEGIN
    FOR i IN 1..2000 LOOP
        PERFORM 1;
        COMMIT;
    END LOOP;
END
$$;
