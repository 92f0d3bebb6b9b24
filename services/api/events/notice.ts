import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';

export interface Notice {
  about: ObjectRef;
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}
