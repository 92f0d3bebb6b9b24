// Asks EC2 for each right by a dry run, which it authorizes like the call itself.

import * as sdk from '@aws-sdk/client-ec2';
import pLimit from 'p-limit';
import { inStep } from '../../../libs/cloud-call/call-context.js';
import { lackedRight } from '../../../libs/cloud-call/checks.js';
import { asFailure, fault } from '../../../libs/cloud-call/failure.js';
import { CheckStatus } from '../../../libs/gen/drover/v1/check.js';
import { type CloudError, ErrorCause, ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import { failedWith, notChecked, passed, type Verdict, warned } from '../../../libs/providers/aspects.js';

type Action = keyof typeof sdk extends infer Name
  ? Name extends `${infer Each}Command`
    ? Each
    : never
  : never;
type Calls = Partial<Record<Action, object>>;
type Answer = 'allowed' | CloudError;

/** Well-formed, and of nothing that exists. */
const none = (prefix: string) => `${prefix}-0${'f'.repeat(16)}`;
const VpcId = none('vpc');
const SubnetId = none('subnet');
const GroupId = none('sg');
const RouteTableId = none('rtb');
const InternetGatewayId = none('igw');
const AllocationId = none('eipalloc');
const CidrBlock = '10.0.0.0/24';
const route = { RouteTableId, DestinationCidrBlock: CidrBlock };

const MACHINE_READS: Calls = {
  DescribeAvailabilityZones: {},
  DescribeDhcpOptions: {},
  DescribeImages: {},
  DescribeInstanceTypes: {},
  DescribeInstances: {},
  DescribeSecurityGroups: {},
  DescribeSubnets: {},
  DescribeVpcs: {},
};

/** With what goes unseen without each. */
const OPTIONAL: [Action, string][] = [
  ['DescribeSpotInstanceRequests', 'spot interruptions'],
  ['DescribeInstanceStatus', 'scheduled retirements'],
  ['DescribeVolumes', 'stray volumes'],
];

const NETWORK_CALLS: Calls = {
  DescribeAddresses: {},
  DescribeAvailabilityZones: {},
  DescribeInternetGateways: {},
  DescribeNatGateways: {},
  DescribeRouteTables: {},
  DescribeSecurityGroups: {},
  DescribeSubnets: {},
  DescribeVpcs: {},
  DescribeVpcAttribute: { VpcId, Attribute: 'enableDnsHostnames' },
  AllocateAddress: { Domain: 'vpc' },
  AssociateRouteTable: { RouteTableId, SubnetId },
  AttachInternetGateway: { InternetGatewayId, VpcId },
  AuthorizeSecurityGroupIngress: { GroupId, IpProtocol: '-1', CidrIp: CidrBlock },
  CreateInternetGateway: {},
  CreateNatGateway: { SubnetId, AllocationId },
  CreateRoute: { ...route, GatewayId: InternetGatewayId },
  CreateRouteTable: { VpcId },
  CreateSecurityGroup: { VpcId, GroupName: 'dry-run', Description: 'dry-run' },
  CreateSubnet: { VpcId, CidrBlock },
  CreateVpc: {
    CidrBlock,
    TagSpecifications: [{ ResourceType: 'vpc', Tags: [{ Key: 'Name', Value: 'dry-run' }] }],
  },
  ReplaceRoute: { ...route, GatewayId: InternetGatewayId },
  DeleteInternetGateway: { InternetGatewayId },
  DeleteNatGateway: { NatGatewayId: none('nat') },
  DeleteRoute: route,
  DeleteRouteTable: { RouteTableId },
  DeleteSecurityGroup: { GroupId },
  DeleteSubnet: { SubnetId },
  DeleteVpc: { VpcId },
  DetachInternetGateway: { InternetGatewayId, VpcId },
  DisassociateRouteTable: { AssociationId: none('rtbassoc') },
  ReleaseAddress: { AllocationId },
  RevokeSecurityGroupIngress: { GroupId, IpProtocol: '-1', CidrIp: CidrBlock },
};

const isDenial = (answer: Answer) =>
  answer !== 'allowed' && answer.diagnosis?.cause === ErrorCause.NOT_PERMITTED;
const grant = (policy: string) => `Grant it, as deploy/policies/${policy}.json does.`;

export class Rights {
  readonly #ec2: sdk.EC2Client;
  #obstacle: Promise<Verdict | undefined> | undefined;
  /** Dry launches draw on the rate limit of real ones, so they go one at a time and let those in between. */
  readonly #launching = pLimit(1);

  constructor(ec2: sdk.EC2Client) {
    this.#ec2 = ec2;
  }

  /** The right to end or tag an instance may depend on its tags, so only a real one settles a denial. */
  forMachines(instanceId: string | undefined) {
    const ids = [instanceId ?? none('i')];
    const writes: Calls = {
      TerminateInstances: { InstanceIds: ids },
      CreateTags: { Resources: ids, Tags: [{ Key: 'drover.dev/dry-run', Value: '' }] },
    };
    return this.#guarded(async () => {
      const answers = await this.#askAll({ ...MACHINE_READS, ...writes });
      const open = answers.filter(
        ([action, answer]) => !instanceId && action in writes && answer !== 'allowed',
      );
      const why = `${rightsIn(open)}: a policy may tie that to the cluster's tag, and no Machine has an instance to try it on`;
      return [
        ...verdictsOn(
          answers.filter((each) => !open.includes(each)),
          'aws-machines',
        ),
        ...(open.length > 0
          ? [notChecked(why, 'Try "drover doctor --launch", and stay to see its VM end.')]
          : []),
      ];
    });
  }

  forNetworks() {
    return this.#guarded(async () => [
      ...verdictsOn(await this.#askAll(NETWORK_CALLS), 'aws-networks'),
      notChecked('ec2:ModifyVpcAttribute, and the rights for load balancers and Route 53, have no dry run'),
    ]);
  }

  optional() {
    return this.#guarded(() =>
      Promise.all(
        OPTIONAL.map(async ([action, unseen]) => {
          const answer = await this.#ask(action, {});
          if (answer === 'allowed') return passed(`ec2:${action}`);
          return isDenial(answer)
            ? warned(`without ec2:${action}, Drover does not see ${unseen}`, grant('aws-optional'))
            : { ...notChecked(`ec2:${action}`), error: answer };
        }),
      ),
    );
  }

  /** This also tries the rights to tag the instance and to pass its role. */
  toLaunch(request: sdk.RunInstancesRequest) {
    return this.#guarded(async () => {
      const answer = await this.#launching(() => this.#ask('RunInstances', request));
      if (answer === 'allowed') return [passed('EC2 accepts a dry run of it')];
      if (isDenial(answer))
        return [
          {
            ...failedWith(answer),
            remedy:
              'Grant ec2:RunInstances, ec2:CreateTags and iam:PassRole, as deploy/policies/aws-machines.json does.',
          },
        ];
      const unsettled =
        answer.errorClass === ErrorClass.THROTTLED || answer.errorClass === ErrorClass.TRANSIENT;
      return [
        unsettled ? { ...notChecked('the dry run got no verdict'), error: answer } : failedWith(answer),
      ];
    });
  }

  /** An imitation of EC2 that ignored the flag would carry the writes out, so a read tries it first. */
  async #guarded(work: () => Promise<Verdict[]>): Promise<Verdict[]> {
    this.#obstacle ??= this.#ask('DescribeInstances', { MaxResults: 5 }).then((answer) =>
      answer === 'allowed' || isDenial(answer)
        ? undefined
        : { status: CheckStatus.NOT_CHECKED, found: 'dry runs do not work here', error: answer },
    );
    const obstacle = await this.#obstacle;
    return obstacle ? [obstacle] : work();
  }

  #askAll(calls: Calls): Promise<[string, Answer][]> {
    return Promise.all(
      Object.entries(calls).map(
        async ([action, input]): Promise<[string, Answer]> => [
          action,
          await this.#ask(action as Action, input),
        ],
      ),
    );
  }

  async #ask(action: Action, input: object): Promise<Answer> {
    // biome-ignore lint/performance/noDynamicNamespaceImportAccess: nothing is bundled
    const Command = sdk[`${action}Command`] as typeof sdk.DescribeVpcsCommand;
    const judge = (output: unknown) =>
      (output as { wouldSucceed?: true }).wouldSucceed
        ? undefined
        : fault(ErrorClass.TRANSIENT, 'DryRunIgnored', 'the endpoint answered a dry run as if it were none');
    try {
      await inStep({ judge }, () => this.#ec2.send(new Command({ ...input, DryRun: true })));
      return 'allowed';
    } catch (thrown) {
      return asFailure(thrown).error;
    }
  }
}

const rightsIn = (answers: [string, Answer][]) => answers.map(([action]) => `ec2:${action}`).join(', ');

function verdictsOn(answers: [string, Answer][], policy: string): Verdict[] {
  const allowed = answers.filter(([, answer]) => answer === 'allowed');
  const refused = answers.flatMap(([action, answer]) => {
    if (answer === 'allowed') return [];
    return isDenial(answer)
      ? lackedRight(`ec2:${action}`, grant(policy))
      : { ...notChecked(`the dry run of ec2:${action} got no verdict`), error: answer };
  });
  return [...(allowed.length > 0 ? [passed(rightsIn(allowed))] : []), ...refused];
}
