-- The Redis store's atomic steps. Each `--- name flags` section is one script, run after this prelude.
-- A failed script is not rolled back, so each checks everything before it writes anything.
-- Scripts that drain or free a full store say allow-oom.

local DUE, LEASES, EXPIRIES, TOTALS, MAPPERS = unpack(KEYS, 1, 5)
local HEAD, INBOX, STAMPS, RUNS, NAMES, DOCUMENTS = unpack(KEYS, 6, 11)
local FIRST_TABLE = 9
local CHANNELS, SESSION = ARGV[1], ARGV[2]
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6

-- Each kind has its own channel, unless the signal is for one listener alone.
local function signal(kind, listener)
  redis.call('PUBLISH', CHANNELS .. (listener or kind), kind .. ' ' .. SESSION)
end

local function gone()
  return redis.call('EXISTS', HEAD) == 0
end

local function touch()
  local ttl_s = tonumber(redis.call('HGET', HEAD, 'ttl_s'))
  if ttl_s then redis.call('ZADD', EXPIRIES, now + ttl_s, SESSION) end
end

-- Writes one field (false deletes it), and returns by how many bytes the table grew.
local function put(table_key, field, value)
  local before = redis.call('HSTRLEN', table_key, field)
  if not value then return 0 - before - #field * redis.call('HDEL', table_key, field) end
  return #value - before + #field * redis.call('HSET', table_key, field, value)
end

-- Writes come in fours: the table's number, the field, whether it has a value, the value.
local function put_all(first)
  local grown = 0
  for i = first, #ARGV, 4 do
    grown = grown + put(KEYS[FIRST_TABLE + ARGV[i]], ARGV[i + 1], ARGV[i + 2] == '1' and ARGV[i + 3])
  end
  return grown
end

local function count_inbox_bytes(bytes)
  redis.call('HINCRBY', HEAD, 'inbox_bytes', bytes)
  redis.call('HINCRBY', TOTALS, 'inbox_bytes', bytes)
end

-- A stamp stands beside each input, so that no script need copy the inputs to learn of them.
local function read_stamp(stamp)
  local received_us, size = string.match(stamp, '(%d+) (%d+)')
  return received_us, tonumber(size)
end

--- create
local tenant_index, rank, max_sessions = KEYS[#KEYS], ARGV[3], tonumber(ARGV[4])
if not gone() then return 'exists' end
if redis.call('ZCARD', tenant_index) >= max_sessions then return 'too_many' end
redis.call('HSET', HEAD, unpack(ARGV, 5))
redis.call('ZADD', tenant_index, 0, rank)
redis.call('ZREM', EXPIRIES, SESSION)
touch()
return 'created'

--- reconfigure allow-oom
if gone() then return 'gone' end
if redis.call('HGET', HEAD, 'config') ~= ARGV[3] then return 0 end
redis.call('HSET', HEAD, 'config', ARGV[4], 'ttl_s', ARGV[5])
redis.call('ZREM', EXPIRIES, SESSION)
touch()
return 1

--- touch allow-oom
touch()

--- count_rejected_frame allow-oom
if not gone() then redis.call('HINCRBY', HEAD, 'frames_rejected', 1) end

--- expired no-writes
return redis.call('ZRANGEBYSCORE', EXPIRIES, '-inf', now, 'LIMIT', 0, ARGV[3])

--- delete allow-oom
local tenant_index, rank, only_expired = KEYS[#KEYS], ARGV[3], ARGV[4] == '1'
if only_expired and (tonumber(redis.call('ZSCORE', EXPIRIES, SESSION)) or math.huge) > now then return 0 end
count_inbox_bytes(0 - (redis.call('HGET', HEAD, 'inbox_bytes') or 0))
redis.call('UNLINK', unpack(KEYS, 6, #KEYS - 1))
redis.call('ZREM', tenant_index, rank)
redis.call('ZREM', EXPIRIES, SESSION)
redis.call('ZREM', DUE, SESSION)
redis.call('HDEL', LEASES, SESSION)
signal('deleted')
return 1

--- purged allow-oom
redis.call('HSET', TOTALS, 'purged', ARGV[3])

--- swap
local key, expected, new = ARGV[3], ARGV[4] == '1' and ARGV[5], ARGV[6] == '1' and ARGV[7]
if gone() then return 'gone' end
if redis.call('HGET', DOCUMENTS, key) ~= expected then return 0 end
redis.call('HINCRBY', HEAD, 'stored_bytes', put(DOCUMENTS, key, new))
return 1

--- stage
if not gone() then return end
redis.call('ZADD', EXPIRIES, now + ARGV[3], SESSION)
put_all(4)

--- append allow-oom
-- The input has just been pushed, in the same transaction, which a full store refuses whole. This script
-- must then be let run, to take the input back if it is not wanted.
local run, seq, t_text, is_frame, sets_clock_back, name, name_t, note_key, note = unpack(ARGV, 4, 12)
local inbox_cap, all_inboxes_cap, stored_cap = unpack(ARGV, 13, 15)
local size, t = tonumber(ARGV[3]), tonumber(t_text)
local head = redis.call('HMGET', HEAD, 'clock', 'stored_bytes', 'inbox_bytes')
local clock = tonumber(head[1])

local function refusal()
  if not head[2] then return 'gone' end
  if run ~= '' and tonumber(seq) <= (tonumber(redis.call('HGET', RUNS, run)) or -1) then return 'duplicate' end
  if name ~= '' and redis.call('HEXISTS', NAMES, name) == 1 then return 'name_taken' end
  if tonumber(head[2]) >= tonumber(stored_cap) then return 'session_full' end
  local waiting, all_waiting = tonumber(head[3]) or 0, redis.call('HGET', TOTALS, 'inbox_bytes') or 0
  if waiting > 0 and (waiting + size > tonumber(inbox_cap) or all_waiting + size > tonumber(all_inboxes_cap)) then
    return 'inbox_full'
  end
end

local refused = refusal()
if refused then
  redis.call('LTRIM', INBOX, 0, -2)
  return refused
end
local grown = (run ~= '' and put(RUNS, run, seq) or 0) + (name ~= '' and put(NAMES, name, name_t) or 0)
if note_key ~= '' then grown = grown + put(RUNS, note_key, note) end
if grown ~= 0 then redis.call('HINCRBY', HEAD, 'stored_bytes', grown) end
if t and (not clock or t > clock or sets_clock_back == '1') then redis.call('HSET', HEAD, 'clock', t_text) end
if is_frame == '1' then redis.call('HINCRBY', HEAD, 'frames_stored', 1) end
redis.call('HINCRBY', HEAD, 'appended', 1)
count_inbox_bytes(size)
touch()
if redis.call('RPUSH', STAMPS, string.format('%s%06d %d', time[1], time[2], size)) == 1 then
  redis.call('ZADD', DUE, 'NX', now, SESSION)
  local token = redis.call('HGET', LEASES, SESSION)
  if token then signal('input', string.match(token, '^%x+')) else signal('ready') end
end
return 'stored'

--- claim allow-oom
-- DUE scores a session by when it may be claimed: since it became ready, or once its lease runs out.
local session = redis.call('ZRANGEBYSCORE', DUE, '-inf', now, 'LIMIT', 0, 1)[1]
if not session then return false end
redis.call('ZADD', DUE, now + ARGV[4], session)
redis.call('HSET', LEASES, session, ARGV[3])
return session

--- renew allow-oom
local mapper, expires, lost = ARGV[3], now + ARGV[4], {}
for i = 5, #ARGV, 2 do
  if redis.call('HGET', LEASES, ARGV[i]) == ARGV[i + 1] then
    redis.call('ZADD', DUE, expires, ARGV[i])
  else
    lost[#lost + 1] = ARGV[i + 1]
  end
end
redis.call('HSET', MAPPERS, mapper, string.format('%f %d', expires, (#ARGV - 4) / 2 - #lost))
return lost

--- mappers allow-oom
local listed, alive = redis.call('HGETALL', MAPPERS), {}
for i = 1, #listed, 2 do
  local expires, leases = string.match(listed[i + 1], '(%S+) (%d+)')
  if tonumber(expires) > now then
    alive[#alive + 1] = {listed[i], tonumber(leases)}
  else
    redis.call('HDEL', MAPPERS, listed[i])
  end
end
return alive

--- release allow-oom
if redis.call('HGET', LEASES, SESSION) ~= ARGV[3] then return end
redis.call('HDEL', LEASES, SESSION)
if redis.call('LLEN', INBOX) == 0 then return redis.call('ZREM', DUE, SESSION) end
redis.call('ZADD', DUE, now, SESSION)
signal('ready')

--- fetch allow-oom
if redis.call('HGET', LEASES, SESSION) ~= ARGV[3] then return 'lost' end
local received, budget = {}, tonumber(ARGV[5])
for i, stamp in ipairs(redis.call('LRANGE', STAMPS, 0, ARGV[4] - 1)) do
  local received_us, size = read_stamp(stamp)
  budget = budget - size
  if i > 1 and budget < 0 then break end
  received[i] = received_us
end
if #received > 0 then redis.call('HINCRBY', HEAD, 'attempts', 1) end
return {redis.call('HGETALL', HEAD), received}

--- commit allow-oom
local token, expected_applied, consumed, last_received_us, progress, attempts, kind = unpack(ARGV, 3, 9)
consumed = tonumber(consumed)
if redis.call('HGET', LEASES, SESSION) ~= token then return 'lost' end
if redis.call('HGET', HEAD, 'applied') ~= expected_applied then return 'lost' end
if consumed > 0 then
  local stamps, freed = redis.call('LRANGE', STAMPS, 0, consumed - 1), 0
  if #stamps < consumed or read_stamp(stamps[consumed]) ~= last_received_us then return 'lost' end
  for _, stamp in ipairs(stamps) do freed = freed + select(2, read_stamp(stamp)) end
  redis.call('LTRIM', INBOX, consumed, -1)
  redis.call('LTRIM', STAMPS, consumed, -1)
  redis.call('HINCRBY', HEAD, 'applied', consumed)
  count_inbox_bytes(0 - freed)
  touch()
end
redis.call('HINCRBY', HEAD, 'stored_bytes', put_all(10))
redis.call('HSET', HEAD, 'progress', progress, 'attempts', attempts)
if kind == 'erased' then redis.call('HINCRBY', TOTALS, 'erasures', 1) end
signal(kind)
return redis.call('LLEN', INBOX)
