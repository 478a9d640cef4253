/** A front end's own proxy settings, which override HTTPS_PROXY and NO_PROXY in this process. */

export interface ProxyOverrides {
  proxy?: string;
  /** In the format of NO_PROXY. */
  noProxy?: string;
}

let source = (): ProxyOverrides => ({});

/** `read` is called for each download, so a changed setting takes effect immediately. */
export function overrideProxy(read: () => ProxyOverrides): void {
  source = read;
}

export function proxyOverrides(): ProxyOverrides {
  return source();
}

/** The overrides as environment variables, for a program that downloads, such as helm. */
export function proxyOverrideVariables(): Record<string, string> {
  const { proxy, noProxy } = source();
  return {
    ...(proxy && { HTTPS_PROXY: proxy, https_proxy: proxy, HTTP_PROXY: proxy, http_proxy: proxy }),
    ...(noProxy && { NO_PROXY: noProxy, no_proxy: noProxy }),
  };
}
