import type { FastifyError, FastifyInstance, FastifyPluginAsync } from 'fastify';
import { z } from 'zod';
import { UserError } from '../../../libs/util/errors.js';
import { configPatchSchema } from '../config.js';
import {
  type CloudControl,
  type InstanceHandle,
  instanceFilterSchema,
  instancePatchSchema,
  reasonSchema,
} from '../core/cloud-control.js';
import { faultSchema } from '../core/faults.js';
import { NotFound, parseInput } from '../core/input.js';
import { addKubeletRoutes } from '../kubelet/routes.js';
import type { Simulator } from '../simulator.js';

type ById = { Params: { id: string } };

const requestFilterSchema = z.strictObject({
  service: z.string().optional(),
  action: z.string().optional(),
  region: z.string().optional(),
  after: z.coerce.number().optional(),
});

export function controlRoutes(
  simulator: Simulator,
  clouds: CloudControl[],
  report: (error: unknown) => void,
): FastifyPluginAsync {
  return async (app) => {
    app.setErrorHandler<FastifyError>((error, _, reply) => {
      const known = error instanceof NotFound ? 404 : error instanceof UserError ? 400 : undefined;
      const status = known ?? error.statusCode ?? 500;
      if (status >= 500) report(error);
      return reply.code(status).send({ error: error.message });
    });
    app.addHook('preSerialization', async (_, reply) => {
      if (reply.statusCode < 400) simulator.save();
    });

    app.get('/config', async () => simulator.config);
    app.patch('/config', async ({ body }) => {
      simulator.configure(parseInput(configPatchSchema, body));
      return simulator.config;
    });
    app.get('/requests', async ({ query }) =>
      simulator.requests.list(parseInput(requestFilterSchema, query)),
    );
    app.delete('/requests', async () => {
      simulator.requests.clear();
      return {};
    });
    app.get('/load-balancers', async () => clouds.flatMap((cloud) => cloud.loadBalancers()));
    for (const { name, resources } of clouds) {
      if (resources) app.get(`/${name}/resources`, async () => resources());
    }
    addFaultRoutes(app, simulator);
    addInstanceRoutes(app, clouds);
    addKubeletRoutes(app, simulator.kubelets, (id) => findInstance(clouds, id));
    addSeedRoutes(app, clouds);
  };
}

function addFaultRoutes(app: FastifyInstance, { faults }: Simulator): void {
  const find = (id: string) => {
    const fault = faults.get(id);
    if (!fault) throw new NotFound(`there is no fault ${id}`);
    return fault;
  };
  app.get('/faults', async () => faults.list());
  app.post('/faults', async ({ body }) => faults.add(parseInput(faultSchema, body)));
  app.delete('/faults', async () => {
    faults.clear();
    return {};
  });
  app.get<ById>('/faults/:id', async ({ params }) => find(params.id));
  app.delete<ById>('/faults/:id', async ({ params }) => {
    faults.remove(find(params.id).id);
    return {};
  });
  app.post<ById>('/faults/:id/release', async ({ params }) => {
    const fault = find(params.id);
    faults.release(fault.id);
    return fault;
  });
}

function findInstance(clouds: CloudControl[], id: string): InstanceHandle {
  const instance = clouds.map((cloud) => cloud.instance(id)).find(Boolean);
  if (!instance) throw new NotFound(`there is no instance ${id}`);
  return instance;
}

function addInstanceRoutes(app: FastifyInstance, clouds: CloudControl[]): void {
  const on = (act: (instance: InstanceHandle, body: unknown) => void) => {
    return async ({ params, body }: { params: ById['Params']; body: unknown }) => {
      const instance = findInstance(clouds, params.id);
      act(instance, body);
      return instance.truth();
    };
  };
  const read = on(() => {});
  const update = on((instance, body) => instance.update(parseInput(instancePatchSchema, body)));
  const terminate = on((instance, body) => instance.terminate(parseInput(reasonSchema, body)));
  const stop = on((instance, body) => instance.stop(parseInput(reasonSchema, body)));
  const start = on((instance) => instance.start());

  app.get('/instances', async ({ query }) => {
    const { cloud: only, region, state } = parseInput(instanceFilterSchema, query);
    return clouds
      .filter(({ name }) => !only || name === only)
      .flatMap((cloud) => cloud.instances())
      .filter((one) => (!region || one.region === region) && (!state || one.state === state));
  });
  app.get<ById>('/instances/:id', read);
  app.patch<ById>('/instances/:id', update);
  app.post<ById>('/instances/:id/terminate', terminate);
  app.post<ById>('/instances/:id/stop', stop);
  app.post<ById>('/instances/:id/start', start);
}

function addSeedRoutes(app: FastifyInstance, clouds: CloudControl[]): void {
  const target = z.strictObject({ cloud: z.string().optional() });
  for (const kind of new Set(clouds.flatMap(({ seeders }) => Object.keys(seeders)))) {
    app.post(`/${kind}`, async ({ query, body }) => {
      const { cloud: name = clouds[0]?.name } = parseInput(target, query);
      const seed = clouds.find((cloud) => cloud.name === name)?.seeders[kind];
      if (!seed) throw new NotFound(`no cloud named ${name} has ${kind}`);
      return seed(body);
    });
  }
}
