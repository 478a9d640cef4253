import * as vscode from 'vscode';
import type { ProxyOverrides } from '../../support/proxyOverrides';

/** VS Code applies these settings only to Node's own HTTP clients, and does not validate them. */
export function httpProxySettings(): ProxyOverrides {
  const http = vscode.workspace.getConfiguration('http');
  if (http.get('proxySupport') === 'off') return {};
  const proxy = http.get('proxy');
  const noProxy = [http.get('noProxy')].flat().filter((host) => typeof host === 'string');
  return {
    proxy: (typeof proxy === 'string' && proxy.trim()) || undefined,
    noProxy: noProxy.join(',') || undefined,
  };
}
