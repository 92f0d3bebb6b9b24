import { z } from 'zod';
import { keyStateOf, requireInstanceProfile, requireKeyPair } from '../model/attachments.js';
import { type Action, list, readParams } from './action.js';

export const keyPairActions: Record<string, Action> = {
  DescribeKeyPairs: {
    empty: { keySet: [] },
    run: (context) => {
      const { KeyName } = readParams(z.object({ KeyName: list(z.string()) }), context);
      for (const name of KeyName) requireKeyPair(context.cloud.world, name);
      return { keySet: KeyName.map((keyName) => ({ keyName, keyType: 'ed25519' })) };
    },
  },
};

export const iamActions: Record<string, Action> = {
  GetInstanceProfile: {
    run: (context) => {
      const { InstanceProfileName } = readParams(z.object({ InstanceProfileName: z.string() }), context);
      requireInstanceProfile(context.cloud.world, InstanceProfileName);
      return {
        InstanceProfile: { InstanceProfileName, Roles: [{ RoleName: `${InstanceProfileName}-role` }] },
      };
    },
  },
};

export const kmsActions: Record<string, Action> = {
  DescribeKey: {
    run: (context) => {
      const { KeyId } = readParams(z.object({ KeyId: z.string() }), context);
      return {
        KeyMetadata: {
          KeyId,
          KeyState: keyStateOf(context.cloud.world, KeyId),
          KeySpec: 'SYMMETRIC_DEFAULT',
        },
      };
    },
  },
};
