import ipaddr from "ipaddr.js";

/**
 * Why a target may be reached, which decides the addresses that it may have.
 * `wildcard`: a name that nobody wrote down. `named`: written in `network`. `local`: written as `localhost:PORT`.
 * `configured`: the user's own registry or model endpoint.
 */
export type Standing = "wildcard" | "named" | "local" | "configured";

const METADATA_NAMES = /^(metadata|metadata\.google\.internal|metadata\.goog|instance-data(\..*)?)$/;
/** Those outside the link-local ranges: Alibaba, Azure, Oracle, AWS and Google. */
const METADATA_RANGES = [
  "100.100.100.200/32",
  "168.63.129.16/32",
  "192.0.0.192/32",
  "fd00:c1::a9fe:a9fe/128",
  "fd00:ec2::/32",
  "fd20:ce::254/128",
].map((range) => ipaddr.parseCIDR(range));

export const isMetadataName = (host: string): boolean => METADATA_NAMES.test(host);

/** The IPv4 address that a mapped, compatible, NAT64 or 6to4 address leads to; else the address itself. */
function destinationOf(text: string): ipaddr.IPv4 | ipaddr.IPv6 {
  const address = ipaddr.parse(text);
  if (address.kind() === "ipv4") return address;
  const bytes = address.toByteArray();
  if (address.range() === "6to4") return ipaddr.fromByteArray(bytes.slice(2, 6));
  const compatible = bytes.slice(0, 12).every((byte) => byte === 0) && bytes[12] !== 0;
  const embeds = compatible || ["ipv4Mapped", "rfc6145", "rfc6052"].includes(address.range());
  return embeds ? ipaddr.fromByteArray(bytes.slice(12)) : address;
}

/** Whether two lists of addresses lead to one machine. `own` are this machine's, which are all the same to it. */
export function shareMachine(some: string[], others: string[], own: string[]): boolean {
  const machineOf = (text: string) => {
    const address = destinationOf(text);
    const isHere = ["loopback", "unspecified"].includes(address.range()) || own.includes(address.toString());
    return isHere ? "here" : address.toString();
  };
  return some.map(machineOf).some((machine) => others.map(machineOf).includes(machine));
}

/** Why an address may not be connected to, if it may not. `own` are this machine's addresses. */
export function addressFault(text: string, standing: Standing, own: string[] = []): string | undefined {
  const address = destinationOf(text);
  const range = address.range();
  const isMetadata = METADATA_RANGES.some((cidr) => cidr[0].kind() === address.kind() && address.match(cidr));
  if (isMetadata || range === "linkLocal")
    return `${text} is a link-local or metadata address, which nothing may reach`;
  if (range === "loopback" || range === "unspecified") {
    const granted = standing === "local" || standing === "configured";
    return granted ? undefined : `${text} is this machine, which only an entry localhost:PORT opens`;
  }
  if (standing !== "wildcard" || (range === "unicast" && !own.includes(address.toString()))) return undefined;
  return `${text} is a private address, which only a host that is named exactly may have`;
}
