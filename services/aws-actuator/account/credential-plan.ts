import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { type SecretSource, SecretUnavailable } from '../../../libs/cloud-call/secrets.js';
import type { SecretRef } from '../../../libs/gen/drover/v1/cloud.js';

export interface Role {
  arn: string;
  sessionName: string | undefined;
  durationSeconds: number | undefined;
}

const HOST_SOURCES = ['Environment', 'Ec2InstanceMetadata', 'EcsContainer'] as const;
export type HostSource = (typeof HOST_SOURCES)[number];

/** How to come by an account's credentials. */
export type CredentialPlan =
  | { kind: 'defaultChain' }
  | { kind: 'host'; source: HostSource }
  | { kind: 'keys'; accessKeyId: string; secretAccessKey: string; sessionToken: string | undefined }
  | { kind: 'webIdentity'; role: Role; tokenFile: string }
  | { kind: 'assumeRole'; role: Role; externalId: string | undefined; source: CredentialPlan };

type Profile = Map<string, string>;

const FILE = 'credentials';
const KEY_ID = 'aws_access_key_id';
const SECRET_KEY = 'aws_secret_access_key';

export const CREDENTIAL_KEYS = [FILE, KEY_ID, SECRET_KEY];

const REFUSED_SETTINGS = new Map([
  ['credential_process', 'a secret must not run commands'],
  ['sso_session', 'it needs a person to log in'],
  ['sso_start_url', 'it needs a person to log in'],
  ['mfa_serial', 'it needs a person to give a code'],
]);

/** Throws SecretUnavailable, whose message never quotes the secret. */
export async function readCredentialPlan(secrets: SecretSource, secret: SecretRef): Promise<CredentialPlan> {
  const values = await secrets.read(secret, CREDENTIAL_KEYS);
  const text = new Map([...values].map(([key, value]) => [key, legacyHookDecode(value).trim()]));
  const file = values.get(FILE);
  if (file && text.get(FILE)) return planOfFile(legacyHookDecode(file));
  const keys = keysOf(text);
  if (keys) return keys;
  throw new SecretUnavailable(`it needs the key ${FILE}, or both ${KEY_ID} and ${SECRET_KEY}`);
}

/**
 * Reads the default profile of an AWS shared-config file. The SDK's reader is no use here: it takes
 * only paths, merges in the host's own files, and runs commands.
 */
export function planOfFile(text: string): CredentialPlan {
  const profiles = parseProfiles(text);

  const planOf = (name: string, visited: string[]): CredentialPlan => {
    const which = visited.length === 0 ? 'the default profile' : 'a source_profile';
    const profile = profiles.get(name);
    if (!profile) throw new SecretUnavailable(`${which} is not in the file`);
    for (const [setting, why] of REFUSED_SETTINGS) {
      if (profile.has(setting)) throw new SecretUnavailable(`${setting} is not allowed: ${why}`);
    }

    const keys = keysOf(profile);
    // As in the SDKs, a source profile's keys win over its role. So a profile can be its own source.
    if (keys && visited.length > 0) return keys;
    if (visited.includes(name)) throw new SecretUnavailable('its source_profile settings form a loop');

    const arn = profile.get('role_arn');
    const source = profile.get('source_profile');
    const tokenFile = profile.get('web_identity_token_file');
    const host = hostSourceOf(profile);
    const from = arn && source ? planOf(source, [...visited, name]) : host;
    if (arn && from) {
      return {
        kind: 'assumeRole',
        role: roleOf(arn, profile),
        externalId: profile.get('external_id'),
        source: from,
      };
    }
    if (arn && tokenFile) return { kind: 'webIdentity', role: roleOf(arn, profile), tokenFile };
    // Going on with the keys alone would act as someone other than the role.
    if (arn)
      throw new SecretUnavailable(
        'role_arn needs web_identity_token_file, source_profile or credential_source',
      );
    if (keys) return keys;
    throw new SecretUnavailable(`${which} needs ${KEY_ID} and ${SECRET_KEY}, or role_arn`);
  };
  return planOf('default', []);
}

function parseProfiles(text: string): Map<string, Profile> {
  const profiles = new Map<string, Profile>();
  let profile: Profile | undefined;
  for (const [index, raw] of text.split('\n').entries()) {
    const line = raw.replace(/(?:^|\s)[#;].*/s, '').trim();
    if (line === '') continue;
    const equals = line.indexOf('=');
    if (line.startsWith('[') && line.endsWith(']')) {
      const name = line
        .slice(1, -1)
        .trim()
        .replace(/^profile\s+/, '');
      profile = profiles.get(name) ?? new Map();
      profiles.set(name, profile);
    } else if (profile && equals > 0) {
      const value = line
        .slice(equals + 1)
        .trim()
        .replace(/^"(.*)"$/, '$1');
      if (value !== '') profile.set(line.slice(0, equals).trim().toLowerCase(), value);
    } else {
      throw new SecretUnavailable(`line ${index + 1} is neither a [profile] nor a "key = value" under one`);
    }
  }
  return profiles;
}

function keysOf(settings: Profile): CredentialPlan | undefined {
  const accessKeyId = settings.get(KEY_ID);
  const secretAccessKey = settings.get(SECRET_KEY);
  const sessionToken = settings.get('aws_session_token');
  if (!accessKeyId || !secretAccessKey) return undefined;
  // Two of them go into HTTP headers.
  if (/[^!-~]/.test(accessKeyId + secretAccessKey + (sessionToken ?? ''))) {
    throw new SecretUnavailable('a key holds a space, a line break or a character that is not ASCII');
  }
  return { kind: 'keys', accessKeyId, secretAccessKey, sessionToken };
}

function hostSourceOf(profile: Profile): CredentialPlan | undefined {
  const given = profile.get('credential_source');
  if (!given) return undefined;
  const source = HOST_SOURCES.find((each) => each === given);
  if (!source) throw new SecretUnavailable(`credential_source must be one of ${HOST_SOURCES.join(', ')}`);
  if (!profile.has('role_arn')) throw new SecretUnavailable('credential_source needs role_arn');
  const conflict = ['source_profile', 'web_identity_token_file'].find((setting) => profile.has(setting));
  if (conflict) throw new SecretUnavailable(`credential_source cannot be combined with ${conflict}`);
  return { kind: 'host', source };
}

function roleOf(arn: string, profile: Profile): Role {
  const duration = profile.get('duration_seconds');
  if (duration && !/^\d{1,6}$/.test(duration)) {
    throw new SecretUnavailable('duration_seconds must be a whole number');
  }
  const durationSeconds = duration ? Number(duration) : undefined;
  return { arn, sessionName: profile.get('role_session_name'), durationSeconds };
}
