/* The firewall's rules as libnftnl's expressions. Each call adds to the end of a rule. */
#pragma once

#include "nodeagent/network/netfilter.h"

/* Each of these ends the rule unless the packet matches. */
void match_ipv4(nft_rule *rule);
void match_protocol(nft_rule *rule, uint8_t protocol);
void match_mark(nft_rule *rule, uint32_t mark);
void match_destination(nft_rule *rule, uint32_t address, unsigned prefix);
void match_port(nft_rule *rule, uint16_t port);
void match_syn(nft_rule *rule);

/* Counts packets for each tap, in that set, and matches those within the rate or those over it. */
void match_rate(nft_rule *rule, const char *set, uint32_t per_second, uint32_t burst, bool over);

/* Each looks the tap and the source address up in a map, and uses what it finds. */
void follow_verdict(nft_rule *rule, const char *map);
void set_mark(nft_rule *rule, const char *map);

void add_counter(nft_rule *rule);
void add_log(nft_rule *rule, uint16_t group);
void add_reject(nft_rule *rule, enum nft_reject_types type);
void add_goto(nft_rule *rule, const char *chain);

/* Hands the packet to the socket on that port. With none there, the next rule has its turn. */
void add_steering(nft_rule *rule, uint16_t port);
