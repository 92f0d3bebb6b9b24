import {
  type Address,
  AllocateAddressCommand,
  CreateNatGatewayCommand,
  DeleteNatGatewayCommand,
  DescribeAddressesCommand,
  DescribeNatGatewaysCommand,
  type NatGateway,
  ReleaseAddressCommand,
} from '@aws-sdk/client-ec2';
import { asFailure, labelSafeCode } from '../../../../libs/cloud-call/failure.js';
import { CloudError, ErrorClass } from '../../../../libs/gen/drover/v1/cloud.js';
import { type ResourceSighting, ResourceState } from '../../../../libs/gen/drover/v1/network_actuator.js';
import { finished, type Handler, type Job, made, sighting } from '../handler.js';
import { filter, isOwn, type Listing, readOwn, tagged, tokenOf } from '../ownership.js';
import { readPages } from '../read-pages.js';

const addresses: Listing<Address> = {
  idFilter: 'allocation-id',
  list: ({ ec2 }, Filters) =>
    readPages(
      () => ec2.send(new DescribeAddressesCommand({ Filters })),
      (page) => page.Addresses,
    ),
  sight: ({ AllocationId, Tags }) => sighting(AllocationId, { token: tokenOf(Tags) }),
};

export const elasticIp: Handler<'ElasticIp'> = {
  create: (job, token) =>
    made(
      () => job.ec2.send(new AllocateAddressCommand({ Domain: 'vpc', ...tagged(job, 'elastic-ip', token) })),
      ({ AllocationId }) => sighting(AllocationId, { token }),
    ),
  read: (job, ids) => readOwn(job, addresses, ids),
  remove: ({ ec2 }, AllocationId) => ec2.send(new ReleaseAddressCommand({ AllocationId })).then(finished),
};

const STATES = new Map([
  ['available', ResourceState.READY],
  ['failed', ResourceState.FAILED],
  ['deleting', ResourceState.DELETING],
  ['deleted', ResourceState.GONE],
]);

/** The subnet, address and attachment were all ready before the create, so "not there" was AWS's lag. */
const PASSING_FAILURES = new Set([
  'InternalError',
  'Gateway.NotAttached',
  'InvalidAllocationID.NotFound',
  'InvalidSubnetID.NotFound',
]);

export const natGateway: Handler<'NatGateway'> = {
  create(job, token) {
    const { subnet, address } = job.request;
    const input = { SubnetId: job.idOf(subnet), AllocationId: job.idOf(address), ClientToken: token };
    return made(
      () => job.ec2.send(new CreateNatGatewayCommand({ ...input, ...tagged(job, 'natgateway', token) })),
      ({ NatGateway }) => NatGateway && { ...sight(NatGateway), token },
    );
  },
  read: readGateways,
  /** A failed gateway holds nothing, but may stay listed as failed for an hour, deleted or not. */
  async remove(job, NatGatewayId) {
    const seen = (await readGateways(job, [NatGatewayId])).find(({ id }) => id === NatGatewayId);
    if (seen?.state === ResourceState.GONE) return 'finished';
    const hasFailed = seen?.state === ResourceState.FAILED;
    await job.ec2.send(new DeleteNatGatewayCommand({ NatGatewayId })).catch((thrown: unknown) => {
      const { code, errorClass } = asFailure(thrown).error;
      if (!hasFailed || (errorClass !== ErrorClass.INVALID && code !== 'IncorrectState')) throw thrown;
    });
    return hasFailed ? 'finished' : 'begun';
  },
};

/** By subnet, so that one call finds both the tagged and those whose tags have dropped off. */
async function readGateways(job: Job<'NatGateway'>, knownIds: string[]): Promise<ResourceSighting[]> {
  const Filter = [filter('subnet-id', job.idOf(job.request.subnet))];
  const gateways = await readPages(
    (NextToken) => job.ec2.send(new DescribeNatGatewaysCommand({ Filter, NextToken })),
    (page) => page.NatGateways,
  );
  return gateways
    .filter(({ NatGatewayId = '', Tags }) => isOwn(job, Tags) || knownIds.includes(NatGatewayId))
    .map(sight);
}

function sight({
  NatGatewayId,
  State = 'pending',
  Tags,
  FailureCode,
  FailureMessage,
}: NatGateway): ResourceSighting {
  const state = STATES.get(State) ?? ResourceState.PENDING;
  const seen = sighting(NatGatewayId, { state, token: tokenOf(Tags) });
  if (state !== ResourceState.FAILED) return seen;
  const replaceable = !FailureCode || PASSING_FAILURES.has(FailureCode);
  const lasting = FailureCode?.startsWith('Insufficient') ? ErrorClass.CAPACITY : ErrorClass.INVALID;
  const failure = CloudError.fromPartial({
    errorClass: replaceable ? ErrorClass.TRANSIENT : lasting,
    code: labelSafeCode(FailureCode || 'NatGatewayFailed'),
    message: FailureMessage || 'AWS gave no reason',
  });
  return { ...seen, failure, replaceable };
}
