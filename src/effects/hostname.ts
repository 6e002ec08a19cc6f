/** One spelling for each host: in lower case, with no final dot and no brackets around an IPv6 address. */
export const bareHost = (hostname: string): string => hostname.toLowerCase().replace(/^\[|\]$|\.$/g, "");
