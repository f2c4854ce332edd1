# shellcheck shell=bash
# Installing the Debian and Python packages.

install_debian_packages() (
    missing=()
    for package in "${APT_PACKAGES[@]}"; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || exit 0
    ((EUID == 0)) || die "as root, first run: apt-get install ${missing[*]}"
    say "installing ${missing[*]}"

    # Debian would start a system-wide RabbitMQ and epmd, on every interface, both
    # now and at each boot. Only their programs are wanted.
    if [[ ! -e /usr/sbin/policy-rc.d ]]; then
        trap 'rm -f /usr/sbin/policy-rc.d' EXIT
        printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
        chmod +x /usr/sbin/policy-rc.d
    fi
    units=()
    [[ -e /usr/sbin/rabbitmq-server ]] || units+=(rabbitmq-server.service)
    [[ -e /usr/bin/epmd ]] || units+=(epmd.socket epmd.service)

    export DEBIAN_FRONTEND=noninteractive
    step "$LAB_DIR/install.log" apt-get update
    step "$LAB_DIR/install.log" apt-get install -y --no-install-recommends "${missing[@]}"
    if ((${#units[@]})) && [[ -d /run/systemd/system ]]; then
        step "$LAB_DIR/install.log" systemctl disable "${units[@]}"
    fi
)

python_pins() { grep -Ev '^(#|$)' "$HERE/requirements.txt"; }

install_python_packages() {
    local log=$LAB_DIR/install.log uv=$LAB_DIR/uv/bin/uv
    cmp -s <(python_pins) "$VENV/pins.txt" && return
    say "installing OpenStack into $VENV"
    rm -rf "$VENV"
    step "$log" "$LAB_PYTHON" -m venv --clear "$LAB_DIR/uv"
    step "$log" "$LAB_DIR/uv/bin/pip" install uv==0.13.15
    step "$log" "$uv" venv --no-cache --python "$LAB_PYTHON" "$VENV"
    python_pins >"$VENV/pins.new"
    step "$log" "$uv" pip install --cache-dir "$LAB_DIR/uv/cache" --python "$VENV" -r "$VENV/pins.new"
    mv "$VENV/pins.new" "$VENV/pins.txt"
}
