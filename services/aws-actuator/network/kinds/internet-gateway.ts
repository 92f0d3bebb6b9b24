import {
  AttachInternetGatewayCommand,
  CreateInternetGatewayCommand,
  DeleteInternetGatewayCommand,
  DescribeInternetGatewaysCommand,
  DetachInternetGatewayCommand,
  type InternetGateway,
} from '@aws-sdk/client-ec2';
import { ResourceState } from '../../../../libs/gen/drover/v1/network_actuator.js';
import { finished, type Handler, type Job, made, sighting } from '../handler.js';
import { filter, type Listing, readOwn, tagged, tokenOf } from '../ownership.js';
import { readPages } from '../read-pages.js';

const gateways: Listing<InternetGateway> = {
  idFilter: 'internet-gateway-id',
  list: ({ ec2 }, Filters) =>
    readPages(
      (NextToken) => ec2.send(new DescribeInternetGatewaysCommand({ Filters, NextToken })),
      (page) => page.InternetGateways,
    ),
  sight: ({ InternetGatewayId, Tags }) => sighting(InternetGatewayId, { token: tokenOf(Tags) }),
};

export const internetGateway: Handler<'InternetGateway'> = {
  create: (job, token) =>
    made(
      () => job.ec2.send(new CreateInternetGatewayCommand(tagged(job, 'internet-gateway', token))),
      ({ InternetGateway }) => sighting(InternetGateway?.InternetGatewayId, { token }),
    ),
  read: (job, ids) => readOwn(job, gateways, ids),
  remove: ({ ec2 }, InternetGatewayId) =>
    ec2.send(new DeleteInternetGatewayCommand({ InternetGatewayId })).then(finished),
};

/** An internet gateway's attachment says "available" where others say "attached". */
const ATTACHMENT_STATES = new Map([
  ['attaching', ResourceState.PENDING],
  ['detaching', ResourceState.DELETING],
  ['detached', ResourceState.GONE],
]);

export const gatewayAttachment: Handler<'GatewayAttachment'> = {
  async create(job) {
    await job.ec2.send(new AttachInternetGatewayCommand(endsOf(job)));
    return sighting(attachmentId(job));
  },
  async read(job) {
    const ends = endsOf(job);
    const found = await gateways.list(job, [filter(gateways.idFilter, ends.InternetGatewayId)]);
    return found
      .flatMap((one) => (one.InternetGatewayId === ends.InternetGatewayId ? (one.Attachments ?? []) : []))
      .filter(({ VpcId }) => VpcId === ends.VpcId)
      .map(({ State = '' }) =>
        sighting(attachmentId(job), { state: ATTACHMENT_STATES.get(State) ?? ResourceState.READY }),
      );
  },
  remove: (job) => job.ec2.send(new DetachInternetGatewayCommand(endsOf(job))).then(finished),
};

const endsOf = ({ idOf, request }: Job<'GatewayAttachment'>) => ({
  InternetGatewayId: idOf(request.gateway),
  VpcId: idOf(request.vpc),
});

const attachmentId = ({ idOf, request }: Job<'GatewayAttachment'>) =>
  `${idOf(request.gateway)}/${idOf(request.vpc)}`;
