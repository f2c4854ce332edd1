# shellcheck shell=bash
# The configuration files of every service.

# How one service logs in to call another.
service_login() {
    cat <<EOF
[$1]
auth_type = password
auth_url = $(url keystone)/v3
username = service
password = $PASSWORD
project_name = service
user_domain_id = default
project_domain_id = default
region_name = RegionOne
EOF
}

# What every service behind Keystone needs.
common_sections() {
    service_login keystone_authtoken
    cat <<EOF
www_authenticate_uri = $(url keystone)/v3
service_token_roles_required = true
[oslo_concurrency]
lock_path = $RUN/locks
EOF
}

configure_infrastructure() {
    # Durability is traded for speed: a lab can always be made again.
    cat >"$ETC/mariadb.cnf" <<EOF
[mariadbd]
user = $(id -un)
datadir = $DATA/mariadb
socket = db.sock
bind-address = 127.0.0.1
port = ${PORT[mariadb]}
skip-name-resolve
max_connections = 500
character-set-server = utf8mb3
innodb_buffer_pool_size = 256M
innodb_log_file_size = 32M
innodb_file_per_table = 0
innodb_flush_log_at_trx_commit = 0
innodb_flush_method = nosync
innodb_doublewrite = 0
innodb_use_native_aio = 0
debug-no-sync
EOF
    cat >"$ETC/rabbitmq.conf" <<EOF
listeners.tcp.1 = 127.0.0.1:${PORT[rabbitmq]}
distribution.listener.interface = 127.0.0.1
default_user = lab
default_pass = $PASSWORD
EOF
    echo '[].' >"$ETC/rabbitmq-plugins"
}

configure_keystone() {
    cat >"$ETC/keystone.conf" <<EOF
[database]
connection = $(db_url keystone)
[identity]
password_hash_rounds = 4
[token]
expiration = 86400
[fernet_tokens]
key_repository = $DATA/token-keys
[fernet_receipts]
key_repository = $DATA/token-keys
[credential]
key_repository = $DATA/credential-keys
EOF
    local account
    echo clouds: >"$ETC/clouds.yaml"
    for account in admin:admin alice:alpha bob:beta; do
        cat >>"$ETC/clouds.yaml" <<EOF
  lab-${account%:*}:
    region_name: RegionOne
    identity_api_version: "3"
    auth:
      auth_url: $(url keystone)/v3
      username: ${account%:*}
      password: $PASSWORD
      project_name: ${account#*:}
      user_domain_name: Default
      project_domain_name: Default
EOF
    done
}

configure_neutron() {
    cat >"$ETC/neutron.conf" <<EOF
[DEFAULT]
host = lab-controller
core_plugin = ml2
service_plugins = router,network_segment_range,auto_allocate,tag
api_paste_config = $VENV/etc/neutron/api-paste.ini
state_path = $DATA/neutron
transport_url = $AMQP_URL
rpc_workers = 0
dhcp_agent_notification = false
[database]
connection = $(db_url neutron)
[ml2]
type_drivers = flat,vlan,vxlan,gre,geneve
project_network_types = vxlan,vlan
mechanism_drivers = lab
extension_drivers = port_security
[ml2_type_flat]
flat_networks = public,physnet1,physnet2
[ml2_type_vlan]
network_vlan_ranges = physnet1:100:199,physnet2
[ml2_type_vxlan]
vni_ranges = 1:1000
[quotas]
default_quota = -1
$(printf 'quota_%s = -1\n' network subnet port router floatingip security_group security_group_rule rbac_policy)
$(service_login nova)
$(service_login placement)
$(common_sections)
EOF
    # Neutron finds drivers by entry point, so ours is a minimal distribution.
    local info=$ETC/python/lab_mechanism-1.dist-info
    mkdir -p "$info"
    printf 'Metadata-Version: 2.1\nName: lab-mechanism\nVersion: 1\n' >"$info/METADATA"
    printf '[neutron.ml2.mechanism_drivers]\nlab = lab_mechanism:Driver\n' >"$info/entry_points.txt"
    cp "$HERE/python/lab_mechanism.py" "$ETC/python/"
}

configure_nova() {
    # The fake hypervisor has 1,000 CPUs and 800 GB; the ratios make that room
    # for about 15,000 m1.tiny servers.
    cat >"$ETC/nova-compute.conf" <<EOF
[DEFAULT]
host = $COMPUTE_HOST
my_ip = 127.0.0.1
state_path = $DATA/nova
transport_url = $AMQP_URL
compute_driver = fake.FakeDriverWithoutFakeNodes
allow_resize_to_same_host = true
cpu_allocation_ratio = 16
ram_allocation_ratio = 10
vif_plugging_is_fatal = false
vif_plugging_timeout = 0
sync_power_state_interval = -1
service_down_time = 600
[conductor]
workers = 1
[scheduler]
workers = 1
[filter_scheduler]
track_instance_changes = false
[notifications]
notification_format = unversioned
[vnc]
enabled = false
[quota]
$(printf '%s = -1\n' instances cores ram key_pairs server_groups server_group_members)
$(service_login neutron)
$(service_login placement)
$(service_login service_user)
send_service_user_token = true
$(common_sections)
EOF
    # The compute daemon must not know of the databases; all the others must.
    cat "$ETC/nova-compute.conf" - >"$ETC/nova.conf" <<EOF
[api_database]
connection = $(db_url nova_api)
[database]
connection = $(db_url nova_cell1)
EOF
    cat >"$ETC/placement.conf" <<EOF
[placement_database]
connection = $(db_url placement)
$(common_sections)
EOF
    cat >"$ETC/glance-api.conf" <<EOF
[DEFAULT]
enabled_backends = local:file
[database]
connection = $(db_url glance)
[paste_deploy]
flavor = keystone
config_file = $VENV/etc/glance/glance-api-paste.ini
[glance_store]
default_backend = local
[local]
filesystem_store_datadir = $DATA/images
[os_glance_staging_store]
filesystem_store_datadir = $DATA/glance/staging
[os_glance_tasks_store]
filesystem_store_datadir = $DATA/glance/tasks
$(common_sections)
EOF
}
