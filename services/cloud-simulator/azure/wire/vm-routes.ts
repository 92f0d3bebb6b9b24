import { isRecord, parseBody, tagsBody, vmBody } from '../model/bodies.js';
import type { AzureCloud } from '../model/cloud.js';
import { checkConditions } from '../model/collection.js';
import { AzureError, type Failure } from '../model/errors.js';
import { canonicalLocation, idOf, notFound, type Ref, same, TYPES } from '../model/ids.js';
import { reserveNic } from '../model/nics.js';
import type { Written } from '../model/operations.js';
import { etagOf, nicIdsOf, type Vm } from '../model/vm.js';
import { createVm, deleteVm, updateVm } from '../model/vm-writes.js';
import { apiVersionOf, VM_CONDITIONS_SINCE, withSecurityDefault } from './api-versions.js';
import {
  type Answer,
  accepted,
  bySerial,
  type Context,
  inGroup,
  inSubscription,
  named,
  page,
  type Route,
  written,
} from './route.js';
import { instanceViewJson, listedVmJson, vmJson, vmStatusJson } from './vm-json.js';

export const VM_PUT = 'VirtualMachines.CreateOrUpdate';

const one = named(TYPES.vm);
const listing = { method: 'GET', policy: 'HighCostGet', list: true } as const;

export const VM_ROUTES: Route[] = [
  { action: VM_PUT, method: 'PUT', ...one, policy: 'PutVM', run: put },
  { action: 'VirtualMachines.Update', method: 'PATCH', ...one, policy: 'UpdateVM', run: patch },
  { action: 'VirtualMachines.Delete', method: 'DELETE', ...one, policy: 'DeleteVM', run: remove },
  { action: 'VirtualMachines.Get', method: 'GET', ...one, policy: 'LowCostGet', run: get },
  {
    action: 'VirtualMachines.InstanceView',
    method: 'GET',
    ...named(TYPES.vm, '/instanceView'),
    policy: 'LowCostGet',
    run: (context) => ({ body: instanceViewJson(requireVm(context)) }),
  },
  {
    action: 'VirtualMachines.List',
    ...listing,
    ...inGroup(TYPES.vm),
    run: (context) => page(context, listed(context), listedVmJson, bySerial),
  },
  { action: 'VirtualMachines.ListAll', ...listing, ...inSubscription(TYPES.vm), run: listAll },
  {
    action: 'VirtualMachines.ListByLocation',
    ...listing,
    type: TYPES.vm,
    path: '/providers/Microsoft.Compute/locations/{child}/virtualMachines',
    run: (context) => {
      const here = listed(context).filter(({ location }) => location === canonicalLocation(context.child));
      return page(context, here, listedVmJson, bySerial);
    },
  },
];

function requireVm({ cloud, ref }: Context): Vm {
  const vm = cloud.vms.require(ref);
  if (vm.hidden) throw notFound(ref);
  return vm;
}

function get(context: Context): Answer {
  const vm = requireVm(context);
  const expand = context.url.searchParams.get('$expand')?.toLowerCase() === 'instanceview';
  return { headers: { etag: etagOf(vm) }, body: vmJson(vm, expand) };
}

const listed = ({ cloud: { vms }, scope }: Context) =>
  vms.listed(scope).filter((vm) => !(vms.get(vm.id) ?? vm).hidden);

function listAll(context: Context): Answer {
  const statusOnly = context.url.searchParams.get('statusOnly')?.toLowerCase() === 'true';
  const { statusLacksPower } = context.cloud.world.config;
  const status = (vm: Vm) => vmStatusJson(statusLacksPower ? { ...vm, power: undefined } : vm);
  return page(context, listed(context), statusOnly ? status : listedVmJson, bySerial);
}

function put(context: Context): Answer {
  const { cloud, ref, faults } = context;
  const version = apiVersionOf(context.url);
  const body = withSecurityDefault(cloud.world, version, parseBody(vmBody, context.body));
  const existing = cloud.vms.get(idOf(ref));
  if (version >= VM_CONDITIONS_SINCE) checkConditions(existing && etagOf(existing), context.conditions);
  if (existing) {
    const result = updateVm(cloud, existing, body, true, context.doom);
    // Azure names no operation for a PUT that changes nothing.
    const idle =
      existing.provisioning === 'Succeeded' && JSON.stringify(body) === JSON.stringify(existing.body);
    return answer(context, idle ? { row: result.row } : result);
  }

  const shortage = (code = body.zones?.length ? 'ZonalAllocationFailed' : 'AllocationFailed'): Failure => ({
    code,
    message: `Allocation failed for VM '${ref.name}' (simulated ${code}).`,
  });
  const doom = () => {
    if (faults.partial()?.max === 0) throw new AzureError(shortage().code, shortage().message);
    const fault = faults.die();
    const failure = shortage(fault?.code);
    if (fault) return { ...failure, message: fault.message ?? failure.message };
    const isSoldOut = cloud.world.config.soldOut.some(
      ({ size, zone }) =>
        same(size, body.properties.hardwareProfile.vmSize) && (!zone || zone === body.zones?.[0]),
    );
    return isSoldOut ? failure : undefined;
  };
  return answer(context, createVm(cloud, ref, body, doom));
}

function patch(context: Context): Answer {
  const vm = requireVm(context);
  const change = parseBody(tagsBody, context.body);
  checkConditions(etagOf(vm), context.conditions);
  const properties = merge(vm.body.properties, change.properties ?? {});
  const body = parseBody(vmBody, { ...vm.body, tags: vm.tags, ...change, properties });
  return answer(context, updateVm(context.cloud, vm, body, false, context.doom));
}

function remove(context: Context): Answer {
  const { cloud, ref, doom } = context;
  const vm = cloud.vms.get(idOf(ref));
  if (!vm || vm.hidden) return accepted(context, undefined);
  if (vm.protected) throw new AzureError('ScopeLocked', `The scope '${vm.id}' is locked against deletion.`);
  return accepted(context, deleteVm(cloud, vm, doom));
}

function answer(context: Context, result: Written<Vm>): Answer {
  const { headers, ...rest } = written(context, result, vmJson(result.row));
  return { ...rest, headers: { ...headers, etag: etagOf(result.row) } };
}

/** Objects merge, and anything else is replaced. */
function merge(base: unknown, change: unknown): unknown {
  if (!isRecord(base) || !isRecord(change)) return change;
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(change)) merged.set(key, merge(merged.get(key), value));
  return Object.fromEntries(merged);
}

/** A PUT that got past ARM's front door holds its NICs, even if Compute then refuses it. */
export function reserveAfterRefusal(
  cloud: AzureCloud,
  ref: Ref,
  body: unknown,
  { status }: AzureError,
): void {
  const parsed = vmBody.safeParse(body);
  if (!parsed.success || ![400, 404, 409].includes(status)) return;
  for (const id of nicIdsOf(parsed.data)) reserveNic(cloud, id, idOf(ref));
}
