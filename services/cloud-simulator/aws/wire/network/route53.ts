import { z } from 'zod';
import {
  absoluteName,
  type DnsRecord,
  type HostedZone,
  sortKeyOf,
} from '../../model/network/hosted-zones.js';
import { type Action, type ActionContext, integer, list } from '../action.js';
import { tagParam } from '../run-instances.js';
import type { XmlFields } from '../xml.js';
import { action, command, text } from './params.js';

/** Each path is under /2013-04-01/. */
export const ROUTE53_PATHS = [
  { action: 'CreateHostedZone', method: 'POST', path: 'hostedzone' },
  { action: 'DeleteHostedZone', method: 'DELETE', path: 'hostedzone/:Id' },
  { action: 'ListHostedZonesByName', method: 'GET', path: 'hostedzonesbyname' },
  { action: 'ChangeResourceRecordSets', method: 'POST', path: 'hostedzone/:Id/rrset' },
  { action: 'ListResourceRecordSets', method: 'GET', path: 'hostedzone/:Id/rrset' },
  { action: 'ChangeTagsForResource', method: 'POST', path: 'tags/hostedzone/:Id' },
  { action: 'ListTagsForResource', method: 'GET', path: 'tags/hostedzone/:Id' },
] as const;

const dnsName = text.transform(absoluteName);
const maxitems = integer(1).default(100);

const record = z
  .object({
    Name: dnsName,
    Type: text,
    AliasTarget: z.object({ DNSName: dnsName, HostedZoneId: text }).optional(),
    ResourceRecords: list(z.object({ Value: text })),
  })
  .transform(
    ({ Name, Type, AliasTarget, ResourceRecords }): DnsRecord => ({
      name: Name,
      type: Type,
      alias: AliasTarget && { dnsName: AliasTarget.DNSName, zoneId: AliasTarget.HostedZoneId },
      values: ResourceRecords.map(({ Value }) => Value),
    }),
  );
const change = z
  .object({ Action: z.enum(['CREATE', 'UPSERT', 'DELETE']), ResourceRecordSet: record })
  .transform(({ Action, ResourceRecordSet }) => ({ action: Action, record: ResourceRecordSet }));

const zoneXml = ({ id, name, callerReference, comment }: HostedZone): XmlFields => ({
  Id: `/hostedzone/${id}`,
  Name: name,
  CallerReference: callerReference,
  Config: { Comment: comment, PrivateZone: true },
});

const recordXml = ({ name, type, alias, values }: DnsRecord): XmlFields => ({
  Name: name,
  Type: type,
  AliasTarget: alias && { HostedZoneId: alias.zoneId, DNSName: alias.dnsName, EvaluateTargetHealth: false },
  ResourceRecords: alias ? undefined : values.map((Value) => ({ Value })),
});

const changeXml = ({ cloud: { world } }: ActionContext): XmlFields => ({
  Id: `/change/C0${world.ids.hex(18).toUpperCase()}`,
  Status: 'PENDING',
  SubmittedAt: new Date(world.clock.now()).toISOString(),
});

/** The items from `start` on, in Route 53's order, and the one after them. */
function pageFrom<T>(items: T[], keyOf: (item: T) => string, start: string, size: number) {
  const sorted = items.filter((item) => keyOf(item) >= start).sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  return { page: sorted.slice(0, size), next: sorted[size] };
}

export const route53Actions: Record<string, Action> = {
  CreateHostedZone: action(
    {
      Name: dnsName,
      CallerReference: text.max(128),
      VPC: z.object({ VPCId: text, VPCRegion: text }),
      HostedZoneConfig: z.object({ Comment: z.string().optional() }).optional(),
    },
    ({ Name: name, CallerReference: callerReference, VPC, HostedZoneConfig }, context) => {
      const place = { region: VPC.VPCRegion, vpcId: VPC.VPCId };
      const zone = context.cloud.hostedZones.create({
        name,
        callerReference,
        comment: HostedZoneConfig?.Comment,
        ...place,
      });
      return { HostedZone: zoneXml(zone), ChangeInfo: changeXml(context), VPC };
    },
  ),
  DeleteHostedZone: action({ Id: text }, ({ Id }, context) => {
    context.cloud.hostedZones.delete(Id);
    return { ChangeInfo: changeXml(context) };
  }),
  ListHostedZonesByName: action(
    { dnsname: z.string().default(''), hostedzoneid: z.string().default(''), maxitems },
    (input, { cloud }) => {
      const { page, next } = pageFrom(
        cloud.hostedZones.rows.allSeen(),
        ({ name, id }) => `${sortKeyOf(name)} ${id}`,
        `${sortKeyOf(input.dnsname)} ${input.hostedzoneid}`,
        Math.min(input.maxitems, cloud.world.config.maxPageSize),
      );
      const more = { IsTruncated: next !== undefined, NextDNSName: next?.name, NextHostedZoneId: next?.id };
      return { HostedZones: page.map(zoneXml), ...more, MaxItems: input.maxitems };
    },
  ),
  ChangeResourceRecordSets: action(
    { Id: text, ChangeBatch: z.object({ Changes: list(change, 1) }) },
    ({ Id, ChangeBatch }, context) => {
      context.cloud.hostedZones.change(Id, ChangeBatch.Changes);
      return { ChangeInfo: changeXml(context) };
    },
  ),
  ListResourceRecordSets: action(
    { Id: text, name: z.string().default(''), type: z.string().default(''), maxitems },
    (input, { cloud }) => {
      const keyOf = ({ name, type }: { name: string; type: string }) => `${sortKeyOf(name)} ${type}`;
      const { records } = cloud.hostedZones.require(input.Id, 'seen');
      const { page, next } = pageFrom(records, keyOf, keyOf(input), input.maxitems);
      const more = {
        IsTruncated: next !== undefined,
        NextRecordName: next?.name,
        NextRecordType: next?.type,
      };
      return { ResourceRecordSets: page.map(recordXml), ...more, MaxItems: input.maxitems };
    },
  ),
  ChangeTagsForResource: command({ Id: text, AddTags: list(tagParam, 1, 10) }, ({ Id, AddTags }, { cloud }) =>
    cloud.hostedZones.tag(Id, AddTags),
  ),
  ListTagsForResource: action({ Id: text }, ({ Id }, { cloud }) => {
    const Tags = cloud.hostedZones
      .require(Id, 'seen')
      .tags.map(({ key, value }) => ({ Key: key, Value: value }));
    return { ResourceTagSet: { ResourceType: 'hostedzone', ResourceId: Id, Tags } };
  }),
};
