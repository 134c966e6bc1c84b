"""Which of many networks hold an address."""

from collections.abc import Iterable, Iterator
from ipaddress import ip_network
from socket import AF_INET, AF_INET6, inet_pton


class NetworkSet:
    """One table for each prefix length, so a look-up costs the same however many networks there are."""

    def __init__(self, networks: Iterable[str]) -> None:
        self._networks = {written: ip_network(written, strict=False) for written in networks}
        self._tables: dict[int, dict[int, dict[int, str]]] = {4: {}, 6: {}}
        for written, network in self._networks.items():
            host_bits = network.max_prefixlen - network.prefixlen
            table = self._tables[network.version].setdefault(host_bits, {})
            table[int(network.network_address) >> host_bits] = written

    def holding(self, address: str) -> Iterator[str]:
        version, family = (6, AF_INET6) if ":" in address else (4, AF_INET)
        number = int.from_bytes(inet_pton(family, address))
        for host_bits, table in self._tables[version].items():
            if network := table.get(number >> host_bits):
                yield network

    def __contains__(self, address: str) -> bool:
        return bool(self._networks) and any(self.holding(address))

    def overlaps(self, network: str) -> bool:
        other = ip_network(network)
        return any(one.version == other.version and one.overlaps(other) for one in self._networks.values())
