# shellcheck shell=bash
# The first start: schemas, fixtures, and the snapshots that `reset` restores.

# manage PROJECT ARGS...: run a project's management command.
manage() {
    local project=$1 program=$1-manage conf=$1.conf
    shift
    [[ $project == neutron ]] && program=neutron-db-manage
    [[ $project == glance ]] && conf=glance-api.conf
    step "$LOG/$project-manage.log" "$BIN/$program" --config-file "$ETC/$conf" "$@"
}

create_schemas() {
    local db first second owner=(--keystone-user "$(id -u)" --keystone-group "$(id -g)")
    sql -e "CREATE USER lab@'127.0.0.1' IDENTIFIED BY '$PASSWORD'"
    for db in "${DATABASES[@]}"; do
        sql -e "CREATE DATABASE $db; GRANT ALL ON $db.* TO lab@'127.0.0.1'"
    done
    {
        manage neutron upgrade heads
        manage keystone db_sync
        manage keystone fernet_setup "${owner[@]}"
        manage keystone credential_setup "${owner[@]}"
        manage keystone bootstrap --bootstrap-password "$PASSWORD" --bootstrap-region-id RegionOne \
            --bootstrap-{public,internal,admin}-url="$(url keystone)/v3"
    } &
    first=$!
    {
        manage nova api_db sync
        manage nova cell_v2 map_cell0 --database_connection "$(db_url nova_cell0)"
        manage nova cell_v2 create_cell --name cell1
        manage nova db sync
        manage placement db sync
        manage glance db sync
    } &
    second=$!
    wait "$first" || { wait "$second" || true; exit 1; }
    wait "$second"
}

# seed identity|compute|network: create the lab's fixtures through the APIs.
seed() {
    step "$LOG/seed.log" env no_proxy=127.0.0.1 "$BIN/python" "$HERE/python/seed.py" "$1" "$PASSWORD" \
        "$(url keystone)" "$(url neutron)" "$(url nova-api)" "$(url placement)" "$(url glance)"
}

# snapshot NAME: write one transaction that returns every table to its present
# rows. It changes no schema, so the services can stay up while it runs.
snapshot() {
    local db
    {
        echo 'SET foreign_key_checks = 0; START TRANSACTION;'
        for db in "${DATABASES[@]}"; do
            echo "USE $db;"
            sql "$db" -e 'SHOW TABLES' | sed "s/.*/DELETE FROM \`&\`;/"
            db_client mariadb-dump --compact --no-create-info --skip-triggers --single-transaction "$db"
        done
        echo 'UPDATE nova_cell1.services SET last_seen_up = UTC_TIMESTAMP(); COMMIT;'
    } >"$SNAPSHOT/$1.sql"
}

provision() {
    say "creating the databases (first start only)"
    step "$LOG/mariadb.log" mariadb-install-db --defaults-file="$ETC/mariadb.cnf" --skip-test-db \
        --auth-root-socket-user="$(id -un)"
    start_infrastructure
    create_schemas
    say "starting the services"
    start_apis
    seed identity
    start_nova_daemons
    await "${SERVICES[@]}"
    manage nova cell_v2 discover_hosts --strict --by-service
    seed compute
    cp -a "$DATA/images" "$SNAPSHOT/"
    snapshot bare
    seed network
    snapshot default
    touch "$SNAPSHOT/complete"
}
