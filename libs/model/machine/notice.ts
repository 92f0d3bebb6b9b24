// What the cloud has announced for a Machine's VM.

import { type Notice, NoticeKind } from '../../gen/drover/v1/cloud.js';

type RecordedNotice = Notice & { at: number };

export interface NoticeState {
  /** The VM is going to end: its kind is SPOT or RETIREMENT. A spot notice displaces the other. */
  notice?: RecordedNotice;
  /** The VM is going to be rebooted or cut off, and then runs on. */
  maintenance?: RecordedNotice;
}

export function noticeField(kind: NoticeKind): keyof NoticeState {
  return kind === NoticeKind.MAINTENANCE ? 'maintenance' : 'notice';
}
