date: '2027-01-03'
seconds: 629
parameters: profile = full
