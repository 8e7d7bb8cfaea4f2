// The Lua that makes each Redis operation atomic and one round trip. A log is a list that expires when idle.
// A journal is a sorted set of "time:sealed" scored by sequence number, with a hash for its size and last number.
import { DAY_MS, PAGE_BYTES } from "./backend.js";

/** Trimming lets the server do other work after this many entries. */
export const ENTRIES_PER_TRIM = 128;

const CURSOR_AT = `
local function cursor_at(log, position)
  local record = position > 0 and redis.call('LINDEX', log, position - 1)
  if not record then return '' end
  return position .. '.' .. string.format(string.rep('%02x', 8), string.byte(record .. '        ', 1, 8))
end`;

/** Arguments: each log's cursor and idle limit, which is 0 to leave its expiry alone. Returns each log's cursor, more, reset and records. */
export const READ = `${CURSOR_AT}
local pages = {}
for i, log in ipairs(KEYS) do
  local cursor, idle, length = ARGV[2 * i - 1], ARGV[2 * i], redis.call('LLEN', log)
  local position = math.min(tonumber(string.match(cursor, '^%d+') or 0), length)
  local reset = cursor_at(log, position) ~= cursor
  if reset then position = 0 end
  local records, bytes = {}, 0
  while position < length and bytes < ${PAGE_BYTES} do
    for _, record in ipairs(redis.call('LRANGE', log, position, position + math.min(#records, 63))) do
      if bytes >= ${PAGE_BYTES} then break end
      records[#records + 1], bytes, position = record, bytes + #record, position + 1
    end
  end
  if reset or #records > 0 then cursor = cursor_at(log, position) end
  if length > 0 and redis.call('PTTL', log) < idle - ${DAY_MS} then redis.pcall('PEXPIRE', log, idle) end
  pages[i] = {cursor, position < length and 1 or 0, reset and 1 or 0, records}
end
return pages`;

/** Arguments: each write's record and idle limit. Redis has no rollback, so a key of the wrong type is met first. */
export const APPEND = `
for _, log in ipairs(KEYS) do redis.call('LLEN', log) end
for i, log in ipairs(KEYS) do
  redis.call('RPUSH', log, ARGV[2 * i - 1])
  redis.call('PEXPIRE', log, ARGV[2 * i])
end`;

/** Argument: a record. It is written first, since Redis checks its memory only before a script's first write. */
export const PROBE = `
redis.call('RPUSH', KEYS[1], ARGV[1])
redis.call('DEL', KEYS[1])`;

/** Arguments: cursor, idle limit, then the new records. */
export const REPLACE = `${CURSOR_AT}
local log = KEYS[1]
if cursor_at(log, redis.call('LLEN', log)) ~= ARGV[1] then return 0 end
redis.call('DEL', log)
for i = 3, #ARGV do redis.call('RPUSH', log, ARGV[i]) end
redis.call('PEXPIRE', log, ARGV[2])
return 1`;

/** Arguments: the expected header, or nothing, and the next. */
export const SWAP_HEADER = `
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2])
return 1`;

/** Arguments: the time, then the entries. Numbers never fall behind the clock, so they still grow after lost writes. */
export const JOURNAL_APPEND = `
local seq = math.max(tonumber(redis.call('HGET', KEYS[2], 'seq') or 0), ARGV[1] - 1)
for i = 2, #ARGV do
  seq = seq + 1
  redis.call('ZADD', KEYS[1], seq, ARGV[1] .. ':' .. ARGV[i])
  redis.call('HINCRBY', KEYS[2], 'bytes', #ARGV[i])
end
redis.call('HSET', KEYS[2], 'seq', seq)`;

/** Argument: the entry's number. */
export const JOURNAL_REMOVE = `
local entry = redis.call('ZRANGEBYSCORE', KEYS[1], ARGV[1], ARGV[1])[1]
if not entry then return end
redis.call('ZREM', KEYS[1], entry)
redis.call('HINCRBY', KEYS[2], 'bytes', #(string.match(entry, '^%d*:?')) - #entry)`;

/** Arguments: the cap on bytes, and the oldest time to keep. Returns how many entries went. */
export const JOURNAL_TRIM = `
local bytes = tonumber(redis.call('HGET', KEYS[2], 'bytes') or 0)
for dropped = 0, ${ENTRIES_PER_TRIM - 1} do
  local entry = redis.call('ZRANGE', KEYS[1], 0, 0)[1]
  if not entry then return dropped end
  local written = string.match(entry, '^%d+') or '0'
  if bytes <= tonumber(ARGV[1]) and tonumber(written) >= tonumber(ARGV[2]) then return dropped end
  redis.call('ZREMRANGEBYRANK', KEYS[1], 0, 0)
  bytes = redis.call('HINCRBY', KEYS[2], 'bytes', #written + 1 - #entry)
end
return ${ENTRIES_PER_TRIM}`;
