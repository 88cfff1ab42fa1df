-- The Redis store's atomic steps. Each `--- name flags` section is one script, run after this prelude.
-- A failed script is not rolled back, so each checks everything before it writes anything.
-- Scripts that drain or free a full store say allow-oom. All of a script's keys are of one partition.

local DUE, LEASES, EXPIRIES, TOTALS, UPKEEP = unpack(KEYS, 1, 5)
local HEAD, INBOX, STAMPS, RUNS, NAMES, DOCUMENTS = unpack(KEYS, 6, 11)
local FIRST_TABLE = 9
local VIEWS = KEYS[FIRST_TABLE + 9]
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
  local tenants = 'backlog:' .. redis.call('HGET', HEAD, 'tenant')
  redis.call('HINCRBY', HEAD, 'inbox_bytes', bytes)
  redis.call('HINCRBY', TOTALS, 'backlog', bytes)
  if redis.call('HINCRBY', TOTALS, tenants, bytes) == 0 then redis.call('HDEL', TOTALS, tenants) end
end

-- DUE scores a session by when it may be claimed: since it became ready, or once its lease runs out.
local function in_due()
  return SESSION .. ' ' .. redis.call('HGET', HEAD, 'tenant')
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
redis.call('HSET', HEAD, 'rank', rank, unpack(ARGV, 5))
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
signal('news')
return 1

--- probe
redis.call('HINCRBY', TOTALS, 'probes', 1)

--- touch allow-oom
touch()

--- count_rejected_frame allow-oom
if not gone() then redis.call('HINCRBY', HEAD, 'frames_rejected', 1) end

--- delete allow-oom
local tenant_index, shelf, only_expired = KEYS[#KEYS], KEYS[FIRST_TABLE + ARGV[3]], ARGV[4] == '1'
if only_expired and (tonumber(redis.call('ZSCORE', EXPIRIES, SESSION)) or math.huge) > now then return 0 end
local rank = redis.call('HGET', HEAD, 'rank')
if rank then
  count_inbox_bytes(0 - (redis.call('HGET', HEAD, 'inbox_bytes') or 0))
  redis.call('ZREM', tenant_index, rank)
  redis.call('ZREM', DUE, in_due())
  if redis.call('EXISTS', shelf) == 1 or redis.call('ZSCORE', UPKEEP, rank) then
    redis.call('ZADD', UPKEEP, now, rank)
  end
end
redis.call('UNLINK', unpack(KEYS, 6, #KEYS - 1))
redis.call('ZREM', EXPIRIES, SESSION)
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

--- move allow-oom
local first_write = 4 + 4 * ARGV[3]
if gone() then return 'gone' end
for i = 4, #ARGV, 4 do
  local table_key, field, value = KEYS[FIRST_TABLE + ARGV[i]], ARGV[i + 1], ARGV[i + 2] == '1' and ARGV[i + 3]
  if i < first_write then
    if redis.call('HGET', table_key, field) ~= value then return 0 end
  elseif not value and redis.call('HEXISTS', table_key, field) == 0 then
    return 0
  end
end
redis.call('HINCRBY', HEAD, 'stored_bytes', put_all(first_write))
return 1

--- stage
if not gone() then return end
redis.call('ZADD', EXPIRIES, now + ARGV[3], SESSION)
put_all(4)

--- append allow-oom
-- The input has just been pushed, in the same transaction, which a full store refuses whole. This script
-- must then be let run, to take the input back if it is not wanted.
local run, seq, t_text, is_frame, sets_clock_back, name, name_t, note_key, note = unpack(ARGV, 4, 12)
-- What waits in other partitions has been taken off the caps on all inboxes and on the tenant's.
local inbox_cap, stored_cap, all_cap, tenant_cap, tenant_hard_cap = unpack(ARGV, 13, 17)
local size, t = tonumber(ARGV[3]), tonumber(t_text)
local head = redis.call('HMGET', HEAD, 'clock', 'stored_bytes', 'inbox_bytes', 'tenant')
local clock = tonumber(head[1])
local backlogs = redis.call('HMGET', TOTALS, 'backlog', 'backlog:' .. (head[4] or ''))
local all, tenants = size + (backlogs[1] or 0), size + (backlogs[2] or 0)

local function refusal()
  if not head[2] then return 'gone' end
  if run ~= '' and tonumber(seq) <= (tonumber(redis.call('HGET', RUNS, run)) or -1) then return 'duplicate' end
  if name ~= '' and redis.call('HEXISTS', NAMES, name) == 1 then return 'name_taken' end
  if tonumber(head[2]) >= tonumber(stored_cap) then return 'session_full' end
  local waiting = tonumber(head[3]) or 0
  local over = waiting + size > tonumber(inbox_cap) or all > tonumber(all_cap) or tenants > tonumber(tenant_cap)
  if (waiting > 0 and over) or tenants - size >= tonumber(tenant_hard_cap) then return 'inbox_full' end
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
  redis.call('ZADD', DUE, 'NX', now, in_due())
  local token = redis.call('HGET', LEASES, SESSION)
  if token then signal('input', string.match(token, '^%x+')) else signal('ready') end
end
return {all, tenants}

--- claim allow-oom
if gone() or (tonumber(redis.call('ZSCORE', DUE, in_due())) or math.huge) > now then return 0 end
redis.call('ZADD', DUE, now + ARGV[4], in_due())
redis.call('HSET', LEASES, SESSION, ARGV[3])
return 1

--- renew allow-oom
local lost = {}
for i = 4, #ARGV, 3 do
  local session, token, tenant = unpack(ARGV, i, i + 2)
  if redis.call('HGET', LEASES, session) == token then
    redis.call('ZADD', DUE, now + ARGV[3], session .. ' ' .. tenant)
  else
    lost[#lost + 1] = token
  end
end
return lost

--- list_mapper allow-oom
redis.call('HSET', KEYS[#KEYS], ARGV[3], string.format('%f %d', now + ARGV[4], ARGV[5]))

--- mappers allow-oom
local MAPPERS = KEYS[#KEYS]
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
if redis.call('EXISTS', INBOX, VIEWS) == 0 then return redis.call('ZREM', DUE, in_due()) end
redis.call('ZADD', DUE, now, in_due())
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
local token, commits, consumed, last_received_us, progress, attempts, kind, upkeep_in_s = unpack(ARGV, 3, 10)
consumed = tonumber(consumed)
if redis.call('HGET', LEASES, SESSION) ~= token then return 'lost' end
if redis.call('HGET', HEAD, 'commits') ~= commits then return 'lost' end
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
redis.call('HINCRBY', HEAD, 'stored_bytes', put_all(11))
redis.call('HSET', HEAD, 'progress', progress, 'attempts', attempts, 'commits', commits + 1)
if upkeep_in_s ~= '' then redis.call('ZADD', UPKEEP, 'LT', now + upkeep_in_s, redis.call('HGET', HEAD, 'rank')) end
if kind == 'erased' then redis.call('HINCRBY', TOTALS, 'erasures', 1) end
signal(kind)
return redis.call('LLEN', INBOX)

--- request_upkeep allow-oom
redis.call('ZADD', UPKEEP, 'LT', now, ARGV[3])

--- claim_upkeep allow-oom
if (tonumber(redis.call('ZSCORE', UPKEEP, ARGV[3])) or math.huge) > now then return false end
redis.call('ZADD', UPKEEP, now + ARGV[4], ARGV[3])
return redis.call('ZSCORE', UPKEEP, ARGV[3])

--- finish_upkeep allow-oom
if tonumber(redis.call('ZSCORE', UPKEEP, ARGV[3])) == tonumber(ARGV[4]) then redis.call('ZREM', UPKEEP, ARGV[3]) end
