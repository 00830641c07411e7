with orders as (select * from {{ ref('fct_orders') }})
select d.region, sum(o.amount * (1 + d.tax_rate)) as gross, count(o.order_id) as orders
from orders as o
join {{ ref('dim_customers') }} as d using (customer_id)
group by d.region
