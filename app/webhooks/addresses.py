"""Which addresses a webhook may call: public ones, and those that the settings list."""

from collections.abc import Collection
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

from app.settings import HostOrNetwork

REFUSAL = (
    "The host has no public address. To call it, list it or its network in the "
    "server's COVEY_WEBHOOK_ALLOW."
)

_NAT64 = IPv6Network("64:ff9b::/96")
# `is_global` also passes unassigned and retired ranges, such as ::/96 and fec0::/10.
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# In public space, but on Azure it is each machine's way to its host.
_AZURE_PLATFORM = IPv4Address("168.63.129.16")


def may_call(host: str, address: str, allowed: Collection[HostOrNetwork]) -> bool:
    """Whether `address`, to which `host` has resolved, may be connected to."""
    reached = _reached(ip_address(address))
    return _is_public(reached) or any(
        host.rstrip(".") == entry if isinstance(entry, str) else reached in entry
        for entry in allowed
    )


def is_plainly_refused(host: str, allowed: Collection[HostOrNetwork]) -> bool:
    """Whether `may_call` is known to refuse this host, without looking it up."""
    is_local = f".{host}".rstrip(".").endswith(".localhost")
    addresses = ["127.0.0.1", "::1"] if is_local else [host]
    try:
        return not any(may_call(host, address, allowed) for address in addresses)
    except ValueError:  # It is a name.
        return False


def _reached(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 one stands for, if it does."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        return address.is_global and address in _GLOBAL_UNICAST
    return address.is_global and not address.is_multicast and address != _AZURE_PLATFORM
