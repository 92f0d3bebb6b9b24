import { z } from 'zod';
import { AwsError } from '../model/errors.js';
import { arnOf } from '../model/ids.js';
import { serviceQuota } from '../model/quotas.js';
import { type Action, readParams } from './action.js';

const schema = z.object({ ServiceCode: z.string(), QuotaCode: z.string() });

export const quotaActions: Record<string, Action> = {
  GetServiceQuota: {
    run: (context) => {
      const { ServiceCode, QuotaCode } = readParams(schema, context);
      const quota = ServiceCode === 'ec2' ? serviceQuota(context.cloud, QuotaCode) : undefined;
      if (!quota) throw new AwsError('NoSuchResourceException', 'The specified quota does not exist.');
      const QuotaArn = arnOf('servicequotas', context.region, `${ServiceCode}/${QuotaCode}`);
      return {
        Quota: { ServiceCode, QuotaCode, QuotaArn, QuotaName: quota.name, Value: quota.value, Unit: 'None' },
      };
    },
  },
};
