import type { Caller } from '../access/caller';
import { ApiError, badParameters, forbidden } from '../model/apiError';
import type { Task } from '../model/tasks';
import type { Route, Services, TaskRequest } from '../routes/route';
import type { PublishedSchema } from '../schema/published';
import { validate, type Complaints } from '../schema/validate';
import { withFault, type FaultEffect } from './faults';
import { Parameters, type RawParameters } from './parameters';
import type { RouteTable } from './routeTable';

export interface ApiRequest {
  method: string;
  path: string;
  caller: Caller;
  /** The host that received the request. */
  apiHost: string;
  params: RawParameters;
  file?: Buffer;
  fault?: FaultEffect;
}

/** A failure to forward a call to another host. Its reply is not JSON. */
export class TransportError extends ApiError {}

/** Runs Proxmox's checks on an authenticated request, in Proxmox's order, then calls its route. */
export class Dispatcher {
  /** One line for each route or parameter that was outside the published schema. */
  readonly violations: string[] = [];

  constructor(
    private readonly services: Services,
    private readonly routes: RouteTable<Route>,
    private readonly schema: PublishedSchema | undefined,
  ) {}

  async dispatch(request: ApiRequest): Promise<unknown> {
    const { method, path, caller, apiHost, file, fault } = request;
    const complaints = this.checkAgainstSchema(request);
    const found = this.routes.find(method, path);
    if (!found) {
      const note = this.schema ? ' by the simulator' : '';
      throw new ApiError(501, `Method '${method} ${path}' not implemented${note}`);
    }
    const { route, values } = found;
    for (const [name, value] of Object.entries(values)) {
      if (String(request.params[name] ?? value) === value) continue;
      throw badParameters({
        [name]: 'duplicate parameter (already defined in URI) with conflicting values!',
      });
    }
    const params = new Parameters({ ...request.params, ...values });
    if (route.needs) {
      const [aclPath, ...privileges] = route.needs;
      caller.require(
        aclPath.replace(/\{(\w+)\}/, (_, name: string) => params.text(name)),
        ...privileges,
      );
    }
    const host = await this.reach(values.node ?? 'localhost', apiHost, route);
    if (Object.keys(complaints).length > 0) throw badParameters(complaints);
    if (fault?.kind === 'no-user') throw new Error('user name not set');
    if (fault?.kind === 'race' && fault.before === 'call') fault.act(request.params);
    const startTask = (task: TaskRequest): Task => this.startTask(request, host, task);
    return route.handle({ ...this.services, caller, params, host, apiHost, file, startTask });
  }

  private checkAgainstSchema({ method, path, params, caller }: ApiRequest): Complaints {
    if (!this.schema) return {};
    const published = this.schema.find(method, path);
    if (!published) {
      this.violations.push(`${method} ${path}: no such route`);
      throw new ApiError(501, `Method '${method} ${path}' not implemented`);
    }
    if (caller.id.includes('!') && !published.route.allowsToken) {
      this.violations.push(`${method} ${path}: not open to tokens`);
      throw forbidden(`URI '${path}' not available with API token, need proper ticket.`);
    }
    const complaints = validate(published.route.parameters, { ...params, ...published.values });
    for (const [name, complaint] of Object.entries(complaints)) {
      this.violations.push(`${method} ${path}: ${name}: ${complaint.trim()}`);
    }
    return complaints;
  }

  /** Most calls are forwarded to the host that they name. */
  private async reach(name: string, apiHost: string, route: Route): Promise<string> {
    const { datacenter, clock } = this.services;
    const host = datacenter.host(name === 'localhost' ? apiHost : name);
    if (host.online || route.isNotForwarded) return host.name;
    await clock.wait('unreachableHost');
    throw new TransportError(595, 'No route to host');
  }

  private startTask(call: ApiRequest, pathHost: string, request: TaskRequest): Task {
    const { caller, fault, params } = call;
    // Only the task would undo the call's changes, so a new guest is left behind, still locked.
    if (fault?.kind === 'no-worker') throw new Error('got no worker upid - start worker failed');
    if (fault?.kind === 'race' && fault.before === 'task') fault.act(params);
    const { type, id = '', host = pathHost, work, undo } = request;
    const identity = { host, type, id: String(id), owner: caller.id };
    return this.services.datacenter.tasks.start(identity, async (task) => {
      try {
        await withFault(fault, work)(task);
      } catch (error) {
        undo?.();
        throw error;
      }
    });
  }
}
