/** The name of a machine's NIC, inside the guest. */
export const NETWORK_INTERFACE = 'eth0';
