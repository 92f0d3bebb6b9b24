// What EC2 tells of an instance's future: its spot request's status, and its scheduled events.
import type { AwsCloud } from '../model/cloud.js';
import { compileFilters, type Fields } from '../model/filters.js';
import type { InstanceView } from '../model/instance.js';
import { isEnding } from '../model/lifecycle.js';
import type { Action } from './action.js';
import { spotRequestIdOf, stateXml } from './instance-xml.js';
import { listing } from './listing.js';

/** A reclaim closes the request at once, while the instance runs for two more minutes. */
function spotStatusOf({ instance, status }: InstanceView, { world }: AwsCloud) {
  const { interruptedAt = Number.POSITIVE_INFINITY } = instance;
  const warned = interruptedAt + world.config.readLagMs <= world.clock.now();
  if (warned || status.reason?.code === 'Server.SpotInstanceTermination') {
    const message = 'Your Spot instance was terminated because there is no Spot capacity available.';
    const at = Math.min(interruptedAt, world.clock.now());
    return { state: 'closed', code: 'instance-terminated-no-capacity', message, at };
  }
  const [state, code, message] = isEnding(status.state)
    ? ['closed', 'instance-terminated-by-user', 'Spot Instance terminated by user.']
    : ['active', 'fulfilled', 'Your Spot request is fulfilled.'];
  return { state, code, message, at: status.since };
}

const STATUS_FIELDS: Fields<InstanceView> = {
  'availability-zone': ({ reservation }) => reservation.zone,
  'event.code': ({ instance }) => instance.events?.map(({ code }) => code),
  'instance-state-name': ({ status }) => status.state,
};

export const noticeActions: Record<string, Action> = {
  DescribeSpotInstanceRequests: listing<InstanceView>({
    idName: 'SpotInstanceRequestId',
    resultName: 'spotInstanceRequestSet',
    find: ({ cloud, region }, { ids, filters }) =>
      cloud.instances
        .allSeen(region)
        .filter(({ reservation }) => reservation.options.lifecycle === 'spot')
        .filter(({ instance }) => ids.length === 0 || ids.includes(spotRequestIdOf(instance.id)))
        .filter(
          compileFilters<InstanceView>(filters, {
            'instance-id': ({ instance }) => instance.id,
            state: (view) => spotStatusOf(view, cloud).state,
            'status-code': (view) => spotStatusOf(view, cloud).code,
          }),
        ),
    toXml: (view, cloud) => {
      const { state, code, message, at } = spotStatusOf(view, cloud);
      return {
        spotInstanceRequestId: spotRequestIdOf(view.instance.id),
        instanceId: view.instance.id,
        type: 'one-time',
        state,
        status: { code, message, updateTime: new Date(at).toISOString() },
      };
    },
  }),

  DescribeInstanceStatus: listing<InstanceView>({
    idName: 'InstanceId',
    resultName: 'instanceStatusSet',
    find: ({ cloud: { instances }, region, params }, { ids, filters }) =>
      (ids.length > 0 ? instances.requireSeen(region, ids) : instances.allSeen(region))
        .filter(({ status }) => status.state === 'running' || params.IncludeAllInstances === 'true')
        .filter(compileFilters(filters, STATUS_FIELDS)),
    toXml: ({ instance, reservation, status }) => {
      const checks = { status: status.state === 'running' ? 'ok' : 'not-applicable' };
      return {
        instanceId: instance.id,
        availabilityZone: reservation.zone,
        instanceState: stateXml(status.state),
        systemStatus: checks,
        instanceStatus: checks,
        eventsSet: instance.events?.map((event, index) => ({
          instanceEventId: `instance-event-${instance.id.slice(3)}${index}`,
          ...event,
        })),
      };
    },
  }),
};
