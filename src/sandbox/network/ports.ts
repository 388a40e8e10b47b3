// Both lie on a sandbox's own loopback, below the ports that the kernel hands out and away from those that servers favour.
export const PROXY_URL = "http://127.0.0.1:28717";
export const GATEWAY_URL = "http://127.0.0.1:28718";
