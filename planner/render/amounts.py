"""Counts that run from a handful of VLANs to the addresses of an IPv6 prefix, in few characters."""

_NETWORK = 1 << 64  # the addresses in a /64


def amount(number: int) -> str:
    """Exact below ten billion; above that, as `2^64` or `~2^64`."""
    if number < 10**10:
        return f"{number:,}"
    power = (number + number // 2).bit_length() - 1
    return f"{'' if number == 1 << power else '~'}2^{power}"


def in_best_unit(unit: str, capacity: int, *parts: int) -> tuple[str, list[str]]:
    """The unit, then the capacity and its parts in it. IPv6 pools are counted in /64s."""
    numbers = (capacity, *parts)
    if capacity > _NETWORK and not any(number % _NETWORK for number in numbers):
        return "/64s", [amount(number // _NETWORK) for number in numbers]
    return unit, [amount(number) for number in numbers]


def used_of(used: int, capacity: int, unit: str) -> str:
    """`3 of 253 addresses`."""
    unit, (whole, part) = in_best_unit(unit, capacity, used)
    return f"{part} of {whole} {unit}"


def percentage(used: int, capacity: int) -> str:
    """Rounded down, so that only what is full reads as 100%."""
    if not capacity:
        return "-"
    whole = 100 * used // capacity
    return "<1%" if used and not whole else f"{whole}%"
