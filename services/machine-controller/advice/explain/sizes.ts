// Which sizes a set may have, which it has, and why.
import type { Point } from '../../../../libs/gen/drover/v1/advice.js';
import { BackoffCause } from '../../../../libs/gen/drover/v1/autoscaler_log.js';
import { instanceTypeIn } from '../../../../libs/model/machine-set/chosen-size.js';
import type { MachineSet } from '../../../../libs/model/machine-set/state.js';
import { allowedSizesOf } from '../../../../libs/model/queries/allowed-sizes.js';
import { autoscalerOf } from '../../../../libs/model/queries/autoscaler.js';
import { boundsOf } from '../../../../libs/model/queries/autoscaler-bounds.js';
import { membersOf } from '../../../../libs/model/queries/membership.js';
import { sizeBackoffsFor } from '../../../../libs/model/queries/size-backoffs.js';
import { choosesSizes } from '../../../../libs/resources/instance-types.js';
import { SetOption } from '../../../../libs/resources/set-options.js';
import { groupBy } from '../../../../libs/util/collections.js';
import { counted, listOf } from '../../../../libs/util/text.js';
import { timestamp } from '../../../../libs/views/metadata.js';
import { describeSizes } from '../../../../libs/views/sizes.js';
import type { World } from '../../shell/decision.js';
import { point } from './point.js';

const MOST_POINTS = 5;

export function sizePoints(set: MachineSet, world: World): Point[] {
  const { order } = autoscalerOf(world.fleet).sets[set.ref.uid] ?? {};
  const chosen = order?.rationale
    ? [point(`At ${timestamp(order.at)} the autoscaler added ${order.rationale}, for ${order.detail}.`)]
    : [];
  return choosesSizes(set.annotations)
    ? [...allowancePoints(set, world), ...chosen, ...sizeBackoffPoints(set, world)]
    : chosen;
}

function allowancePoints(set: MachineSet, { fleet }: World): Point[] {
  const { suitable, unsuitable, faults } = allowedSizesOf(set, fleet);
  const types = membersOf(fleet, set).map(({ spec }) => ({
    instanceType: instanceTypeIn(spec.providerSpec.value),
  }));
  const points = types.length > 0 ? [point(`Its Machines are ${describeSizes(types)}.`)] : [];
  if (!boundsOf(set, fleet)) {
    const text = `Only the autoscaler chooses from ${SetOption.instanceTypes}, and the set is not autoscaled.`;
    return [...points, point(text, { advice: 'Apply a MachineAutoscaler for it.' })];
  }
  if (suitable.length + faults.length === 0) {
    const text = "The cloud's offerings have not been read, so new Machines get the template's size.";
    return [
      ...points,
      point(text, { advice: 'If that lasts, see `drover cost`, and check DROVER_PRICE_REFRESH.' }),
    ];
  }
  const namesOf = (some: { instanceType: string }[]) => listOf(some.map(({ instanceType }) => instanceType));
  return [
    ...points,
    ...(suitable.length > 0
      ? [point(`The autoscaler may choose from ${counted(suitable.length, 'size')}: ${namesOf(suitable)}.`)]
      : []),
    ...[...groupBy(unsuitable, ({ reason }) => reason)]
      .slice(0, MOST_POINTS)
      .map(([reason, some]) =>
        point(`It does not choose ${some.length > 1 ? 'any of ' : ''}${namesOf(some)}: ${reason}.`),
      ),
    ...faults.map((fault) =>
      point(`Its ${SetOption.instanceTypes} ${fault}${fault.endsWith('?') ? '' : '.'}`, {
        advice: 'Mend the annotation.',
      }),
    ),
  ];
}

export function sizeBackoffPoints(set: MachineSet, { fleet, now }: World): Point[] {
  return sizeBackoffsFor(set, fleet, now)
    .sort((a, b) => b.at - a.at)
    .slice(0, MOST_POINTS)
    .map(({ instanceType, cause, message, until }) => {
      const larger = cause === BackoffCause.QUOTA ? ' and the larger sizes of its series' : '';
      return point(`The autoscaler avoids ${instanceType}${larger} until ${timestamp(until)}: ${message}.`);
    });
}
