/** A front end's own proxy settings, which win over HTTPS_PROXY and NO_PROXY for this process. */

export interface ProxyOverrides {
  proxy?: string;
  /** As NO_PROXY is written. */
  noProxy?: string;
}

let source = (): ProxyOverrides => ({});

/** `read` is asked at each download, so a changed setting applies at once. */
export function overrideProxy(read: () => ProxyOverrides): void {
  source = read;
}

export function proxyOverrides(): ProxyOverrides {
  return source();
}

/** The same for a program that downloads, such as helm. */
export function proxyOverrideVariables(): Record<string, string> {
  const { proxy, noProxy } = source();
  return {
    ...(proxy && { HTTPS_PROXY: proxy, https_proxy: proxy, HTTP_PROXY: proxy, http_proxy: proxy }),
    ...(noProxy && { NO_PROXY: noProxy, no_proxy: noProxy }),
  };
}
