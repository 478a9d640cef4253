interface Routable {
  method: string;
  /** As the published schema writes it: `/nodes/{node}/qemu`. */
  path: string;
}

function patternOf(path: string): RegExp {
  // A volume ID is the only parameter that may contain slashes.
  const source = path.replace(/\{[\w-]+\}/g, (name) => (name === '{volume}' ? '(.+)' : '([^/]+)'));
  return new RegExp(`^${source}$`);
}

export class RouteTable<Route extends Routable> {
  private readonly entries: { route: Route; pattern: RegExp; names: string[] }[];

  constructor(routes: Route[]) {
    this.entries = routes.map((route) => ({
      route,
      pattern: patternOf(route.path),
      names: route.path.match(/(?<=\{)[\w-]+/g) ?? [],
    }));
  }

  /** Doubled and trailing slashes are ignored, as in Proxmox. */
  find(method: string, path: string): { route: Route; values: Record<string, string> } | undefined {
    const plainPath = `/${path.split('/').filter(Boolean).join('/')}`;
    for (const { route, pattern, names } of this.entries) {
      const match = route.method === method && pattern.exec(plainPath);
      if (!match) continue;
      const values = names.map((name, index): [string, string] => [name, match[index + 1] ?? '']);
      return { route, values: Object.fromEntries(values) };
    }
    return undefined;
  }
}
