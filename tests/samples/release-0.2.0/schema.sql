CREATE TABLE evidence_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT evidence_version_pkc PRIMARY KEY (version_num)
);
CREATE TABLE evidence_groups (
	group_id VARCHAR(40) NOT NULL, 
	last_fact INTEGER NOT NULL, 
	last_change INTEGER NOT NULL, 
	failures INTEGER NOT NULL, 
	backlog INTEGER NOT NULL, 
	last_attempt BIGINT NOT NULL, 
	last_success BIGINT NOT NULL, 
	last_nightly BIGINT NOT NULL, 
	last_error TEXT NOT NULL, 
	PRIMARY KEY (group_id)
);
CREATE TABLE evidence_facts (
	group_id VARCHAR(40) NOT NULL, 
	number INTEGER NOT NULL, 
	state VARCHAR(16) NOT NULL, 
	subject VARCHAR(100) NOT NULL, 
	author VARCHAR(100) NOT NULL, 
	kind VARCHAR(16) NOT NULL, 
	due VARCHAR(16) NOT NULL, 
	source VARCHAR(16) NOT NULL, 
	text TEXT NOT NULL, 
	by_admin BOOLEAN NOT NULL, 
	said_at BIGINT NOT NULL, due_time VARCHAR(16) DEFAULT '' NOT NULL, 
	PRIMARY KEY (group_id, number)
);
CREATE TABLE evidence_changes (
	group_id VARCHAR(40) NOT NULL, 
	id INTEGER NOT NULL, 
	fact INTEGER NOT NULL, 
	op VARCHAR(16) NOT NULL, 
	revoked VARCHAR(16) NOT NULL, 
	packet VARCHAR(40) NOT NULL, 
	made_at BIGINT NOT NULL, 
	revoked_at BIGINT NOT NULL, 
	subject VARCHAR(100) NOT NULL, 
	author VARCHAR(100) NOT NULL, 
	kind VARCHAR(16) NOT NULL, 
	due VARCHAR(16) NOT NULL, 
	source VARCHAR(16) NOT NULL, 
	text TEXT NOT NULL, 
	by_admin BOOLEAN NOT NULL, 
	said_at BIGINT NOT NULL, due_time VARCHAR(16) DEFAULT '' NOT NULL, 
	PRIMARY KEY (group_id, id), 
	CONSTRAINT evidence_changes_by_fact UNIQUE (group_id, fact, id)
);
CREATE TABLE evidence_quotes (
	group_id VARCHAR(40) NOT NULL, 
	change_id INTEGER NOT NULL, 
	record VARCHAR(40) NOT NULL, 
	member VARCHAR(100) NOT NULL, 
	said_at BIGINT NOT NULL, 
	quote TEXT NOT NULL, 
	line INTEGER NOT NULL, 
	authorises BOOLEAN NOT NULL, 
	suffices BOOLEAN NOT NULL, 
	recalled BOOLEAN NOT NULL, 
	PRIMARY KEY (group_id, change_id, record), 
	CONSTRAINT evidence_quotes_by_record UNIQUE (group_id, record, change_id)
);
CREATE TABLE evidence_packets (
	group_id VARCHAR(40) NOT NULL, 
	name VARCHAR(40) NOT NULL, 
	run VARCHAR(40) NOT NULL, 
	origin VARCHAR(16) NOT NULL, 
	status VARCHAR(16) NOT NULL, 
	started_at BIGINT NOT NULL, 
	seconds DOUBLE NOT NULL, 
	scanned INTEGER NOT NULL, 
	kept INTEGER NOT NULL, 
	applied INTEGER NOT NULL, 
	calls INTEGER NOT NULL, 
	input_tokens INTEGER NOT NULL, 
	output_tokens INTEGER NOT NULL, 
	model TEXT NOT NULL, 
	note TEXT NOT NULL, 
	error TEXT NOT NULL, 
	details TEXT NOT NULL, 
	rendered BOOLEAN NOT NULL, cached_tokens BIGINT DEFAULT '0' NOT NULL, estimated_tokens BIGINT DEFAULT '0' NOT NULL, priced_tokens BIGINT DEFAULT '0' NOT NULL, cost BIGINT DEFAULT '0' NOT NULL, 
	PRIMARY KEY (group_id, name)
);
CREATE TABLE evidence_usage (
	group_id VARCHAR(40) NOT NULL, 
	day VARCHAR(10) NOT NULL, 
	purpose VARCHAR(16) NOT NULL, 
	calls BIGINT NOT NULL, 
	input_tokens BIGINT NOT NULL, 
	output_tokens BIGINT NOT NULL, cached_tokens BIGINT DEFAULT '0' NOT NULL, estimated_tokens BIGINT DEFAULT '0' NOT NULL, priced_tokens BIGINT DEFAULT '0' NOT NULL, cost BIGINT DEFAULT '0' NOT NULL, 
	PRIMARY KEY (group_id, day, purpose), 
	CONSTRAINT evidence_usage_by_day UNIQUE (day, group_id, purpose)
);
CREATE TABLE evidence_cursors (
	group_id VARCHAR(40) NOT NULL, 
	journal VARCHAR(16) NOT NULL, 
	updater VARCHAR(16) NOT NULL, 
	live BIGINT NOT NULL, 
	imported BIGINT NOT NULL, 
	PRIMARY KEY (group_id, journal, updater)
);
CREATE TABLE evidence_bookmarks (
	group_id VARCHAR(40) NOT NULL, 
	updater VARCHAR(16) NOT NULL, 
	window_key VARCHAR(16) NOT NULL, 
	journal VARCHAR(16) NOT NULL, 
	day BIGINT NOT NULL, 
	part BIGINT NOT NULL, 
	time BIGINT NOT NULL, 
	seq BIGINT NOT NULL, 
	PRIMARY KEY (group_id, updater, window_key, journal)
);
CREATE TABLE evidence_mark_progress (
	group_id VARCHAR(40) NOT NULL, 
	journal VARCHAR(16) NOT NULL, 
	step VARCHAR(16) NOT NULL, 
	marks INTEGER NOT NULL, 
	PRIMARY KEY (group_id, journal, step)
);
CREATE TABLE evidence_settings (
	group_id VARCHAR(40) NOT NULL, 
	card BOOLEAN NOT NULL, 
	digest_since BIGINT NOT NULL, 
	remind_since BIGINT NOT NULL, 
	account VARCHAR(100) NOT NULL, focus VARCHAR(1000) DEFAULT '' NOT NULL, never VARCHAR(1000) DEFAULT '' NOT NULL, digest_at VARCHAR(16) DEFAULT '' NOT NULL, remind_at VARCHAR(16) DEFAULT '' NOT NULL, pictures VARCHAR(16) DEFAULT 'admins' NOT NULL, welcome BOOLEAN DEFAULT 0 NOT NULL, daily_tokens BIGINT, 
	PRIMARY KEY (group_id)
);
CREATE TABLE evidence_reminders (
	group_id VARCHAR(40) NOT NULL, 
	fact INTEGER NOT NULL, 
	due VARCHAR(16) NOT NULL, sent_at BIGINT DEFAULT '0' NOT NULL, 
	PRIMARY KEY (group_id, fact, due)
);
CREATE TABLE evidence_alerts (
	group_id VARCHAR(40) NOT NULL, 
	cause VARCHAR(16) NOT NULL, 
	told_at BIGINT NOT NULL, 
	reason TEXT NOT NULL, 
	PRIMARY KEY (group_id, cause)
);
CREATE TABLE evidence_moderated (
	group_id VARCHAR(40) NOT NULL, 
	digest VARCHAR(16) NOT NULL, 
	PRIMARY KEY (group_id, digest)
);
CREATE TABLE evidence_clock_readings (
	group_id VARCHAR(40) NOT NULL, 
	believed BIGINT NOT NULL, 
	latest BIGINT NOT NULL, 
	leapt_at BIGINT NOT NULL, 
	leapt_seq BIGINT NOT NULL, 
	PRIMARY KEY (group_id)
);
CREATE TABLE evidence_packet_records (
	group_id VARCHAR(40) NOT NULL, 
	record VARCHAR(40) NOT NULL, 
	packet VARCHAR(40) NOT NULL, 
	PRIMARY KEY (group_id, record, packet)
);
CREATE TABLE evidence_pending_repairs (
	group_id VARCHAR(40) NOT NULL, 
	name VARCHAR(16) NOT NULL, 
	PRIMARY KEY (group_id, name)
);
CREATE TABLE evidence_ticks (
	group_id VARCHAR(40) NOT NULL, 
	fact INTEGER NOT NULL, 
	member VARCHAR(100) NOT NULL, 
	is_done BOOLEAN NOT NULL, 
	said_at BIGINT NOT NULL, 
	record VARCHAR(40) NOT NULL, 
	packet VARCHAR(40) NOT NULL, 
	PRIMARY KEY (group_id, fact, member)
);
CREATE TABLE evidence_own_reminders (
	group_id VARCHAR(40) NOT NULL, 
	member VARCHAR(100) NOT NULL, 
	number INTEGER NOT NULL, 
	at BIGINT NOT NULL, 
	said_at BIGINT NOT NULL, 
	failed_at BIGINT NOT NULL, 
	fact INTEGER NOT NULL, 
	failures INTEGER NOT NULL, 
	text TEXT NOT NULL, 
	record VARCHAR(40) NOT NULL, 
	message_id VARCHAR(100) NOT NULL, 
	account VARCHAR(100) NOT NULL, 
	is_private BOOLEAN NOT NULL, 
	PRIMARY KEY (group_id, member, number)
);
CREATE TABLE evidence_posts (
	group_id VARCHAR(40) NOT NULL, 
	kind VARCHAR(16) NOT NULL, 
	scheduled BIGINT NOT NULL, 
	failed_at BIGINT NOT NULL, 
	schedule VARCHAR(100) NOT NULL, 
	failures INTEGER NOT NULL, 
	PRIMARY KEY (group_id, kind)
);
CREATE TABLE evidence_attempts (
	group_id VARCHAR(40) NOT NULL, 
	window_key VARCHAR(16) NOT NULL, 
	started_at BIGINT NOT NULL, 
	unread BIGINT NOT NULL, 
	since BIGINT NOT NULL, 
	until BIGINT NOT NULL, 
	first_said BIGINT NOT NULL, 
	last_said BIGINT NOT NULL, 
	last_live BIGINT NOT NULL, 
	last_import BIGINT NOT NULL, 
	shards TEXT NOT NULL, 
	error TEXT NOT NULL, 
	is_running BOOLEAN NOT NULL, 
	is_repeat BOOLEAN NOT NULL, 
	PRIMARY KEY (group_id, window_key)
);
