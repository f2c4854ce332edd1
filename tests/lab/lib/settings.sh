# shellcheck shell=bash
# Where a lab lives, its ports and its accounts.

LAB_DIR=$(realpath -m "${LAB_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/openstack-lab}")
LAB_PORT_BASE=${LAB_PORT_BASE:-25000}
LAB_TIMEOUT=${LAB_TIMEOUT:-300}
LAB_PYTHON=${LAB_PYTHON:-/usr/bin/python3}

say() { printf 'openstack-lab: %s\n' "$*" >&2; }
die() { say "error: $*"; exit 1; }

if [[ ! $LAB_PORT_BASE =~ ^[1-9][0-9]{3,4}$ ]] || ((LAB_PORT_BASE < 1024 || LAB_PORT_BASE > 65527)); then
    die "LAB_PORT_BASE must be a number from 1024 to 65527"
fi
[[ $LAB_DIR =~ ^[A-Za-z0-9_./@+-]+$ ]] || die "LAB_DIR may hold only letters, digits and _ . / @ + -"

VENV=$LAB_DIR/venv
BIN=$VENV/bin
STATE=$LAB_DIR/$LAB_PORT_BASE
ETC=$STATE/etc
LOG=$STATE/log
RUN=$STATE/run
DATA=$STATE/data
SNAPSHOT=$STATE/snapshot

declare -A PORT=(
    [keystone]=$((LAB_PORT_BASE + 0)) [neutron]=$((LAB_PORT_BASE + 1))
    [nova-api]=$((LAB_PORT_BASE + 2)) [placement]=$((LAB_PORT_BASE + 3))
    [glance]=$((LAB_PORT_BASE + 4)) [mariadb]=$((LAB_PORT_BASE + 5))
    [rabbitmq]=$((LAB_PORT_BASE + 6)) [epmd]=$((LAB_PORT_BASE + 7))
    [erlang]=$((LAB_PORT_BASE + 8))
)
declare -A WORKERS=([neutron]=2)  # processes per API; the default is 1
declare -A THREADS=([keystone]=1) # threads per process; the default is 8
APIS=(keystone neutron nova-api placement glance)
SERVICES=(mariadb epmd rabbitmq "${APIS[@]}" nova-conductor nova-scheduler nova-compute)
DATABASES=(keystone neutron nova_api nova_cell0 nova_cell1 placement glance)
APT_PACKAGES=(ca-certificates curl python3 python3-venv python3-dev gcc libc6-dev
    mariadb-server-core mariadb-client rabbitmq-server)

PASSWORD=lab-password # of every account; nothing here is reachable from outside
COMPUTE_HOST=lab-compute
AMQP_URL=rabbit://lab:$PASSWORD@127.0.0.1:${PORT[rabbitmq]}/

url() { echo "http://127.0.0.1:${PORT[$1]}"; }
db_url() { echo "mysql+pymysql://lab:$PASSWORD@127.0.0.1:${PORT[mariadb]}/$1?charset=utf8"; }
