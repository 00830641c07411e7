name: investments
source: {connection: source, account: SANDBOX.IMCUST}
target: {connection: target, account: SANDBOX.IMSDLC}
map: {PROD_DB: DEV_DB}
select: [PROD_DB.MART_INVESTMENTS_BOLT.*]
